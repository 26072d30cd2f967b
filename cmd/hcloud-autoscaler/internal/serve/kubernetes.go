package serve

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// OptionalCoreV1 returns a client for the kubeconfig files in the list, or for
// the pod's service account if the list is empty. Where there is no access it
// says so and returns nil, since the provider works without.
func OptionalCoreV1(log klog.Logger, kubeconfigs ...string) rest.Interface {
	client, err := coreV1(kubeconfigs...)
	if errors.Is(err, rest.ErrNotInCluster) {
		log.Info("Running without access to Kubernetes, so with no Node watch and no Events")
	} else if err != nil {
		log.Info("Warning: Running without access to Kubernetes, so with no Node watch and no Events", "cause", err.Error())
	}
	return client
}

// coreV1FromFlags fails only for a kubeconfig that was asked for by flag. It never
// reads ~/.kube/config, which on a workstation may name any cluster.
func coreV1FromFlags(log klog.Logger, kubeconfig string, getenv func(string) string) (rest.Interface, error) {
	if kubeconfig == "" {
		return OptionalCoreV1(log, filepath.SplitList(getenv(clientcmd.RecommendedConfigPathEnvVar))...), nil
	}
	client, err := coreV1(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	return client, nil
}

// UserCoreV1 finds the cluster as kubectl does, for the commands that a person runs.
func UserCoreV1(kubeconfig string) (rest.Interface, error) {
	if kubeconfig != "" {
		return coreV1(kubeconfig)
	}
	return coreV1(slices.DeleteFunc(clientcmd.NewDefaultClientConfigLoadingRules().Precedence, func(file string) bool {
		_, err := os.Stat(file)
		return err != nil && file == clientcmd.RecommendedHomeFile
	})...)
}

func coreV1(kubeconfigs ...string) (rest.Interface, error) {
	config, err := restConfig(kubeconfigs)
	if err != nil {
		return nil, err
	}
	return CoreV1For(config)
}

// CoreV1For builds its own scheme, because the clientset's would keep every API
// group's types in memory.
func CoreV1For(config *rest.Config) (rest.Interface, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType = runtime.ContentTypeJSON
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.QPS, config.Burst = 20, 50
	config.UserAgent = "hcloud-autoscaler"
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return client, nil
}

func restConfig(kubeconfigs []string) (*rest.Config, error) {
	if len(kubeconfigs) == 0 {
		return rest.InClusterConfig()
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: kubeconfigs}
	if len(kubeconfigs) == 1 {
		rules.ExplicitPath = kubeconfigs[0] // Makes a missing file an error that names it.
	}
	loaded, err := rules.Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no current context with a server in %q", kubeconfigs)
	}
	return config, err
}
