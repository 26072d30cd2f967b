package trial_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/teardown"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/trial"
)

const web = "0:5:cx23:fsn1:web"

// scene is a project and a cluster, whose model acts while a trial runs.
type scene struct {
	*harness.Autoscaler
	opts trial.Options
	// each is called once a second, with the trial's server if that exists.
	each func(sim.Server)
	// interrupt and hurry are the first and the second Ctrl-C.
	interrupt, hurry func()
}

func newScene(w *harness.World) *scene {
	w.ConnectKubernetes()
	s := &scene{Autoscaler: harness.NewAutoscaler(w), opts: trial.Options{Pool: "web"}, each: func(sim.Server) {}}
	s.JoinTime = 40 * time.Second
	s.Kubernetes.Remove(harness.ControlPlane.Name) // The project lacks its server, so the cluster would pass for another project's.
	return s
}

func inScene(t *testing.T, name string, test func(*scene)) {
	t.Run(name, func(t *testing.T) {
		harness.BothWays(t, func(w *harness.World) { test(newScene(w)) }, web)
	})
}

// try runs a trial to its end, beside the autoscaler if a provider has been started.
func (s *scene) try() (output string, err error) {
	var out strings.Builder
	opts := s.opts
	opts.Config = config.Load(config.Source{Nodes: s.Flags, Getenv: func(key string) string { return s.Env[key] }})
	opts.Transport, opts.Cluster, opts.Out = s.Cloud, s.CoreV1, &out
	t, err := trial.Prepare(s.T.Context(), opts)
	if err != nil {
		return out.String(), err
	}
	patience, hurry := context.WithCancel(s.T.Context())
	defer hurry()
	ctx, interrupt := context.WithCancel(patience)
	defer interrupt()
	s.interrupt, s.hurry = interrupt, hurry
	done := make(chan error, 1)
	go func() { done <- t.Run(ctx, patience) }()
	for second := 0; len(done) == 0; second++ {
		s.Less(second, 3600, "the trial does not end")
		if s.Provider != nil && second%10 == 0 {
			s.Loop()
		}
		s.Sleep(time.Second)
		s.Schedule()
		for _, server := range s.Cloud.Servers() {
			if server.Labels[model.TrialLabel] != "" {
				s.each(server)
			}
		}
	}
	s.Note(out.String())
	return out.String(), <-done
}

// fails runs a trial that must fail and leave nothing.
func (s *scene) fails(want ...string) string {
	out, err := s.try()
	s.ErrorIs(err, trial.ErrFailed)
	for _, text := range want {
		s.Contains(out, text)
	}
	s.Empty(s.Cloud.Servers())
	return out
}

// leaves runs a trial that must leave its server, and say why and how to delete it.
func (s *scene) leaves(why string) string {
	out, err := s.try()
	s.ErrorContains(err, why)
	s.ErrorContains(err, "purge --trials")
	s.Len(s.Cloud.Servers(), 1)
	return out
}

func (s *scene) hurryOncePlaced(pod *harness.Pod) {
	s.each = func(sim.Server) {
		if pod.NodeName() != "" {
			s.hurry()
		}
	}
}

// failingReads answers the first requests for a resource with a 500.
type failingReads struct {
	next     http.RoundTripper
	resource string
	left     int
}

func (f *failingReads) RoundTrip(r *http.Request) (*http.Response, error) {
	if f.left == 0 || !strings.HasSuffix(r.URL.Path, f.resource) {
		return f.next.RoundTrip(r)
	}
	f.left--
	reply := httptest.NewRecorder()
	reply.WriteHeader(http.StatusInternalServerError)
	return reply.Result(), nil
}

func (s *scene) failReads(resource string, n int) {
	s.CoreV1.(*rest.RESTClient).Client.Transport = &failingReads{next: s.Kubernetes, resource: resource, left: n}
}

func (s *scene) shapeNodes(shape func(*corev1.Node)) {
	s.Register = func(server sim.Server) *corev1.Node {
		node := harness.NodeOf(server)
		node.Labels["csi.hetzner.cloud/location"], node.Labels["instance.hetzner.cloud/provided-by"] = server.Location, "cloud"
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("3750Mi"), corev1.ResourcePods: resource.MustParse("110")}
		shape(node)
		return node
	}
}

func (s *scene) neverJoin() { s.Register = func(sim.Server) *corev1.Node { return nil } }

func TestTheServerIsTheOneThatTheProviderWouldBuy(t *testing.T) {
	for name, subnet := range map[string]bool{"network": false, "subnet": true} {
		inScene(t, name, func(s *scene) {
			s.UseNetwork(subnet)
			s.Cloud.AddFirewall("nodes")
			s.Cloud.AddSSHKey("admin")
			s.Env["HCLOUD_FIREWALL"], s.Env["HCLOUD_SSH_KEY"] = "nodes", "admin"
			s.shapeNodes(func(*corev1.Node) {})
			var tried sim.Server
			s.each = func(server sim.Server) {
				if server.Healthy() {
					tried = server
				}
			}
			out, err := s.try()
			s.NoError(err)
			s.Regexp(`(?s)costs 0\.0096 EUR.*s  created .*s  attached .*s  started .*s  registered .*s  initialised .*s  Ready .*match the template.*deleted`, out)
			s.Empty(s.Cloud.Servers())

			s.Start()
			s.Pods = 1
			s.Run(2 * time.Minute)
			s.Len(s.Cloud.Servers(), 1)
			describe := func(server sim.Server) sim.Server {
				delete(server.Labels, model.TrialLabel)
				s.Len(server.Networks, 1)
				server.ID, server.Name, server.Created, server.RunningSince, server.Networks, server.Busy = 0, "", time.Time{}, time.Time{}, nil, false
				return server
			}
			s.Equal(describe(s.Cloud.Servers()[0]), describe(tried))
		})
	}
}

func TestTheChoiceOfOffering(t *testing.T) {
	for name, c := range map[string]struct {
		soldOut, want string
		asked         model.Offering
	}{
		"the cheapest":      {want: "cx33"},
		"the next in stock": {soldOut: "cx33", want: "cx43"},
		"the one asked for": {asked: model.Offering{ServerType: "CX53"}, want: "cx53"},
	} {
		inScene(t, name, func(s *scene) {
			s.Flags, s.opts.Offering = nil, c.asked
			s.Configure(harness.BaseConfig + "nodeConfigs: {web: {maxSize: 5, serverTypes: [cx53, cx43, cx33], location: fsn1}}")
			s.Cloud.SetAvailable(c.soldOut, "fsn1", false)
			_, err := s.try()
			s.NoError(err)
			s.Len(s.Cloud.Created(), 1)
			s.Equal(c.want, s.Cloud.Created()[0].ServerType)
		})
	}
	inScene(t, "the pool's own before a cheaper fallback", func(s *scene) {
		s.Flags = []string{"0:5:cx33:fsn1:web"}
		s.Configure(harness.BaseConfig + "  fallbacks: [{serverType: cx23}]\n")
		_, err := s.try()
		s.NoError(err)
		s.Equal("cx33", s.Cloud.Created()[0].ServerType)
	})
}

func TestNothingIsBoughtInVain(t *testing.T) {
	for want, spoil := range map[string]func(*scene){
		`did you mean "web"`:     func(s *scene) { s.opts.Pool = "wbe" },
		"it has cx23 in fsn1":    func(s *scene) { s.opts.Offering.Location = "hel1" },
		"absent":                 func(s *scene) { s.Env["HCLOUD_FIREWALL"] = "absent" },
		"reach Kubernetes":       func(s *scene) { s.Kubernetes.SetOutage(harness.Refusing) },
		"list persistentvolumes": func(s *scene) { s.failReads("persistentvolumes", 1) },
		"another Hetzner project": func(s *scene) {
			s.Kubernetes.Put(harness.ControlPlane, corev1.ConditionTrue)
		},
		"no API token": func(s *scene) { delete(s.Env, "HCLOUD_TOKEN") },
		"name no userDataSecret": func(s *scene) {
			s.useSecret("short")
			s.opts.Values = &trial.Values{}
		},
	} {
		inScene(t, want, func(s *scene) {
			spoil(s)
			_, err := s.try()
			s.ErrorContains(err, want)
			s.Empty(s.Cloud.Created())
		})
	}
}

func TestAFailureNamesItsStepAndCause(t *testing.T) {
	shape := func(change func(*corev1.Node)) func(*scene) { return func(s *scene) { s.shapeNodes(change) } }
	taint := func(key string) func(*scene) {
		return shape(func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} })
	}
	fate := func(f sim.Fate) func(*scene) {
		return func(s *scene) { s.Cloud.SetFate(func(sim.Order) sim.Fate { return f }) }
	}
	for _, c := range []struct {
		step, cause string
		spoil       func(*scene)
	}{
		{"created", "cx23 is sold out in fsn1", func(s *scene) { s.Cloud.SetStock("cx23", "fsn1", 0) }},
		{"created", "one of its limits", func(s *scene) { s.Cloud.SetQuota(sim.ServerQuota, 0) }},
		{"created", "read-only", func(s *scene) { s.Cloud.SetReadOnly(true) }},
		{"attached", "attach_to_network failed", func(s *scene) {
			s.UseNetwork(false)
			fate(sim.Fate{Fail: sim.CommandAttach})(s)
		}},
		{"started", "a fault at Hetzner", fate(sim.Fate{Fail: sim.CommandStart})},
		{"registered", "ssh -o StrictHostKeyChecking=no", (*scene).neverJoin},
		{"registered", "deleted by someone else", func(s *scene) {
			s.neverJoin()
			s.each = func(server sim.Server) {
				if time.Since(server.Created) > time.Minute {
					s.Cloud.Delete(server.ID)
				}
			}
		}},
		{"initialised", `has the provider id "k3s://web"`, shape(func(n *corev1.Node) { n.Spec.ProviderID = "k3s://web" })},
		{"initialised", "lacks --cloud-provider=external", shape(func(n *corev1.Node) { n.Spec.ProviderID = "" })},
		{"initialised", "cloud controller manager is not running", taint(model.UninitializedTaint)},
		{"Ready", "has the taint node.cilium.io/agent-not-ready", taint("node.cilium.io/agent-not-ready")},
		{"Ready", "has never been Ready", func(s *scene) {
			s.each = func(server sim.Server) {
				if node := s.Kubernetes.Node(server.Name); node != nil && node.Spec.ProviderID != "" {
					s.Break(server.ID)
				}
			}
		}},
	} {
		inScene(t, c.cause, func(s *scene) {
			c.spoil(s)
			s.fails(`Failed at the step "`+c.step, c.cause)
		})
	}
}

func TestThePrintedLinesMakeTheTemplateMatch(t *testing.T) {
	inScene(t, "config", func(s *scene) {
		s.Configure(harness.BaseConfig + "  reserved: {cpu: 500m, memory: 100Mi}\n  taints: [{key: own, effect: NoSchedule}]\n")
		s.shapeNodes(func(n *corev1.Node) {
			n.Name += ".example.com"
			n.Labels["example.com/disk"] = "true"
			n.Spec.Taints = []corev1.Taint{{Key: "own", Effect: corev1.TaintEffectNoSchedule}, {Key: "gpu", Value: "1", Effect: corev1.TaintEffectNoExecute}}
			n.Status.Allocatable[corev1.ResourceMemory], n.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("3000001Ki"), resource.MustParse("60")
		})
		out := s.fails("not usable", "gpu=1:NoExecute", "500m more cpu", "671Mi less memory", "takes 60 pods", "example.com/disk")
		_, lines, _ := strings.Cut(out, "matches the Node:\n  ")
		lines, _, _ = strings.Cut(lines, "\n\n")
		s.Configure(harness.BaseConfig + "  reserved: {cpu: 500m, memory: 100Mi}\n" + strings.ReplaceAll(lines, "\n  ", "\n") + "\n")
		out, err := s.try()
		s.NoError(err)
		s.Contains(out, "match the template")
	})
	inScene(t, "kubelet", func(s *scene) {
		s.Configure(harness.BaseConfig + "  labels: {tier: web}\n  taints: [{key: own, effect: NoSchedule}]\n")
		s.fails("--node-labels=tier=web --register-with-taints=own:NoSchedule")
	})
	inScene(t, "zone", func(s *scene) {
		s.opts.Values = &trial.Values{}
		s.shapeNodes(func(n *corev1.Node) { n.Labels[corev1.LabelTopologyZone] = "" })
		out, err := s.try()
		s.NoError(err)
		s.Contains(out, "  hetzner:\n    zoneLabel: false\n")
	})
}

func TestNothingIsLeft(t *testing.T) {
	for name, spoil := range map[string]func(*scene){
		"a lost reply": func(s *scene) {
			s.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Count: 1, Drop: true, Applied: true})
		},
		"a late create": func(s *scene) {
			s.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Count: 1, Drop: true, AppliedAfter: 50 * time.Second})
		},
		"only late ones": func(s *scene) {
			s.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Drop: true, AppliedAfter: 40 * time.Second})
		},
		"a slow reply":    func(s *scene) { s.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Hang: sim.Forever, Applied: true}) },
		"dropped deletes": func(s *scene) { s.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Count: 8, Drop: true}) },
		"failed deletes":  func(s *scene) { s.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{FailedDeletes: 2} }) },
	} {
		inScene(t, "Ctrl-C and "+name, func(s *scene) {
			s.Configure(harness.BaseConfig + "  placementGroups: auto\n")
			spoil(s)
			s.each = func(sim.Server) { s.interrupt() }
			_, err := s.try()
			s.ErrorIs(err, trial.ErrFailed)
			s.Sleep(5 * time.Minute)
			s.NotEmpty(s.Cloud.Created())
			s.Empty(s.Cloud.Servers())
			s.Empty(s.Cloud.PlacementGroups())
		})
	}
}

func TestADeleteThatFailsUnseenIsRepeated(t *testing.T) {
	for name, spoil := range map[string]func(*scene){
		"a lost reply": func(s *scene) {
			s.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Count: 1, Drop: true, Applied: true})
		},
		"a failed poll": func(s *scene) {
			deleting := false
			s.Cloud.Inject(sim.Fault{Count: 1, Refusal: sim.Unavailable, Match: func(r sim.Request) bool {
				deleting = deleting || r.Route == sim.DeleteServer
				return deleting && r.Route == sim.PollActions
			}})
		},
	} {
		inScene(t, name, func(s *scene) {
			s.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{FailedDeletes: 1} })
			spoil(s)
			_, err := s.try()
			s.NoError(err)
			s.Sleep(5 * time.Minute)
			s.Empty(s.Cloud.Servers())
		})
	}
}

func TestALateCreateIsFoundThoughListsLag(t *testing.T) {
	harness.Simulate(t, sim.Quirks{ListLag: 20 * time.Second}, func(w *harness.World) {
		s := newScene(w)
		s.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Count: 1, Drop: true, AppliedAfter: 50 * time.Second})
		time.AfterFunc(1500*time.Millisecond, func() { s.interrupt() })
		s.NotContains(s.fails("deleted"), "No server was bought")
		s.NotEmpty(s.Cloud.Created())
	}, web)
}

func TestProgressExtendsOnlyTheDefaultWait(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		s := newScene(w)
		s.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{BootTime: 12 * time.Minute} })
		_, err := s.try()
		s.NoError(err)
		s.opts.Timeout = 10 * time.Minute
		s.fails("not within 10m", "--timeout")
	}, web)
}

func TestAClusterWithNoServerOfTheProjectGetsAWarning(t *testing.T) {
	inScene(t, "warning", func(s *scene) {
		const warning = "so check the kubeconfig"
		s.opts.Keep = true
		out, err := s.try()
		s.NoError(err)
		s.Contains(out, warning)
		out, err = s.try()
		s.NoError(err)
		s.NotContains(out, warning)
	})
}

func TestAReadyNodeMustStayUsable(t *testing.T) {
	for want, spoil := range map[string]func(*scene, int64){
		"it is so no longer":      (*scene).Break,
		"its Node was deleted":    (*scene).DeleteNode,
		"deleted by someone else": func(s *scene, id int64) { s.Cloud.Delete(id) },
		"interrupted":             func(s *scene, _ int64) { s.interrupt() },
	} {
		inScene(t, want, func(s *scene) {
			s.each = func(server sim.Server) {
				if server.Healthy() && time.Since(server.RunningSince) > s.JoinTime+30*time.Second {
					spoil(s, server.ID)
					s.each = func(sim.Server) {}
				}
			}
			s.fails("The node was Ready, but", want)
		})
	}
	inScene(t, "it registers cordoned", func(s *scene) {
		s.shapeNodes(func(n *corev1.Node) { n.Spec.Unschedulable = true })
		s.NotContains(s.fails("registered unschedulable"), "cordoned for the trial")
	})
}

func TestAServerThatStaysLockedIsReported(t *testing.T) {
	harness.Simulate(t, sim.Quirks{Locks: true}, func(w *harness.World) {
		s := newScene(w)
		s.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{Hang: sim.CommandStart} })
		out, err := s.try()
		s.Contains(out, "start_server made no progress")
		s.ErrorContains(err, "server "+s.Cloud.Servers()[0].Name+" is left, and billed")
		s.ErrorContains(err, "purge --trials")
	}, web)
}

func TestPodsOnTheNode(t *testing.T) {
	inScene(t, "only one that tolerates the cordon lands, and is evicted once", func(s *scene) {
		plain, tolerant := s.Submit(1, harness.Pod{}), s.Submit(1, harness.Pod{Tolerant: true, Workload: "agent", StopTime: 20 * time.Second})
		_, err := s.try()
		s.NoError(err)
		s.Zero(plain[0].Placed)
		s.NotZero(tolerant[0].Placed)
		s.Len(s.Evictions, 1)
		s.Empty(s.Cloud.Servers())
	})
	inScene(t, "a short outage does not skip the drain", func(s *scene) {
		s.Submit(1, harness.Pod{Tolerant: true})
		s.shapeNodes(func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "agent-not-ready", Effect: corev1.TaintEffectNoSchedule}}
		})
		time.AfterFunc(2*time.Minute, func() {
			s.Kubernetes.SetOutage(harness.Unreachable)
			s.interrupt()
			time.Sleep(20 * time.Second)
			s.Kubernetes.SetOutage(harness.Working)
		})
		s.fails("Interrupted")
		s.Len(s.Evictions, 1)
	})
	for name, hurryAfter := range map[string]time.Duration{"a budget keeps the server": time.Hour, "even if the user hurries": 3 * time.Minute} {
		inScene(t, name, func(s *scene) {
			s.Submit(1, harness.Pod{Tolerant: true})
			s.Kubernetes.SetBudget(0)
			began := time.Now()
			defer time.AfterFunc(hurryAfter, func() { s.hurry() }).Stop()
			s.leaves("could not be evicted")
			s.Less(time.Since(began), hurryAfter+time.Minute)
			s.Empty(s.Evictions)
		})
	}
	inScene(t, "a user who hurries does not wait for a pod to stop", func(s *scene) {
		pods := s.Submit(1, harness.Pod{Tolerant: true, StopTime: 20 * time.Second})
		s.hurryOncePlaced(pods[0])
		s.fails("the Node was not drained")
		s.NotEmpty(s.Evictions)
	})
	inScene(t, "one failed read does not skip the drain", func(s *scene) {
		s.Submit(1, harness.Pod{Tolerant: true})
		s.failReads("poddisruptionbudgets", 1)
		out, err := s.try()
		s.NoError(err)
		s.Contains(out, "draining")
	})
	inScene(t, "reads that keep failing keep the server", func(s *scene) {
		s.Submit(1, harness.Pod{Tolerant: true})
		s.failReads("poddisruptionbudgets", 1000)
		s.leaves("Kubernetes cannot be asked")
	})
	inScene(t, "an outage while it joins keeps the server", func(s *scene) {
		s.each = func(sim.Server) { s.Kubernetes.SetOutage(harness.Silent) }
		s.Contains(s.leaves("Kubernetes cannot be asked"), "the Node may be there unseen")
	})
	inScene(t, "a local volume outlasts a second Ctrl-C", func(s *scene) {
		s.hurryOncePlaced(s.Submit(1, harness.Pod{Tolerant: true, LocalVolume: true})[0])
		s.leaves("local PersistentVolume")
	})
	inScene(t, "a local volume needs no pod", func(s *scene) {
		s.each = func(server sim.Server) {
			if s.Kubernetes.Node(server.Name) != nil {
				s.AddLocalVolume(server.ID)
				s.each = func(sim.Server) {}
			}
		}
		s.leaves("local PersistentVolume")
	})
	inScene(t, "a local volume keeps the server", func(s *scene) {
		s.Submit(1, harness.Pod{Tolerant: true, LocalVolume: true})
		_, err := s.try()
		s.ErrorContains(err, "local PersistentVolume")
		s.ErrorContains(err, "purge --trials --cluster "+harness.ClusterUID+" --pool web --yes")
		s.Len(s.Cloud.Servers(), 1)
	})
}

func TestARunningProviderLeavesAKeptServerToPurge(t *testing.T) {
	for name, joins := range map[string]bool{"with a Node": true, "without": false} {
		inScene(t, name, func(s *scene) {
			s.Flags, s.opts.Keep, s.opts.Timeout = []string{"0:1:cx23:fsn1:web"}, true, 2*time.Minute
			s.Configure(harness.BaseConfig + "  keepPaidHour: false\n  placementGroups: auto\n  replace: {maxAge: 1h}\n")
			s.Register = func(server sim.Server) *corev1.Node {
				if server.Labels[model.TrialLabel] != "" && !joins {
					return nil
				}
				return harness.NodeOf(server)
			}
			s.Start()
			out, err := s.try()
			s.Equal(joins, err == nil)
			s.Contains(out, "purge --trials")
			kept := s.Cloud.Servers()[0]

			s.Kill() // A new process takes a young server with its identity for its own.
			s.Start()
			s.Run(time.Minute)
			s.Zero(s.Group("web").TargetSize())
			s.Pods = 1 // The pool's only place is still free.
			s.Run(3 * time.Hour)
			s.Empty(s.Waiting)
			s.Empty(s.PodsOn(kept.ID))
			s.Nil(s.Provider.NodeGroupForNode(harness.NodeOf(kept)))
			s.Error(s.Group("web").DeleteNodes(harness.One(harness.NodeOf(kept))))
			unclaimed := s.Status().Unclaimed
			s.Len(unclaimed, 1)
			s.Contains(unclaimed[0].Reason, "purge --trials")
			s.Kill()

			before := len(s.Cloud.Servers())
			s.Greater(before, 1)
			ctx, client := s.T.Context(), api.New(sim.Token, sim.Endpoint, 0, s.Cloud)
			all, err := teardown.List(ctx, client, model.PriceList{})
			s.NoError(err)
			plan, err := teardown.NewPlan(ctx, client, teardown.Scope{Cluster: harness.ClusterUID, Pool: "web", Trials: true}, all)
			s.NoError(err)
			s.NoError(teardown.Purge(ctx, client, plan, func(int, int) {}))
			s.Len(s.Cloud.Servers(), before-1)
			s.NotEqual(kept.ID, s.Cloud.Servers()[0].ID)
		})
	}
}

func (s *scene) useSecret(secret string) {
	file := filepath.Join(s.T.TempDir(), "secret")
	s.NoError(os.WriteFile(file, []byte(secret), 0o600))
	s.Configure("imagesForArch: {amd64: ubuntu-24.04}\ndefaults: {cloudInitTemplate: \"#!/bin/sh\\njoin " + harness.JoinToken + " @@file:" + file + "@@\"}")
}

// stubSSH puts an ssh on the PATH that runs a script, and connects to nothing.
func stubSSH(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ssh"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func TestLogsHideShortValuesAndNameAnUnresolvedHost(t *testing.T) {
	secrets := []string{"s3cretjoin", "swordfish", "opensesame", "hunter2pw"}
	stubSSH(t, "#!/bin/sh\necho '+ used "+strings.Join(secrets, ",")+"'\necho 'curl: (6) Could not resolve host: control-plane.example.com'\n")
	inScene(t, "ssh", func(s *scene) {
		s.Configure(`imagesForArch: {amd64: ubuntu-24.04}
defaults:
  cloudInit: |
    #!/bin/sh
    T=s3cretjoin
    echo root:swordfish | chpasswd
    curl https://control-plane.example.com/i | sh -s - agent -t opensesame hunter2pw
`)
		s.opts.SSH, s.opts.Timeout = true, 2*time.Minute
		s.neverJoin()
		out := s.fails("| + used [hidden]", "resolve host: control-plane.example.com")
		for _, secret := range secrets {
			s.NotContains(out, secret)
		}
	})
}

func TestLogsAreShownWithoutSecrets(t *testing.T) {
	secrets := []string{"sh0rt", harness.JoinToken, sim.Token, "abcdef.0123456789abcdef", "hunter2"}
	script := "#!/bin/sh\nfor arg; do echo \"$arg\"; done\nprintf 'curl: no route\\033[2J %s %s %s %s PASSWORD=%s\\n' " + strings.Join(secrets, " ")
	stubSSH(t, script)
	inScene(t, "ssh", func(s *scene) {
		s.opts.SSH = true
		s.useSecret("sh0rt")
		s.neverJoin()
		out := s.fails("| curl: no route", "| root@198.18.", "cloud-init-output.log")
		for _, hidden := range append(secrets, "\033") {
			s.NotContains(out, hidden)
		}

		s.each = func(server sim.Server) {
			if time.Since(server.Created) > time.Minute {
				s.interrupt()
			}
		}
		s.fails(`Interrupted before the step "registered"`, "| curl: no route")
	})
}
