package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// stockMain stands in for cluster-autoscaler.stock. It prints what it was given
// and what the provider answers. Then it exits with $STOCK_EXIT or, without
// that, calls Cleanup on the first signal and exits with 40 plus its number.
func stockMain() {
	code, err := runStock()
	if err != nil {
		fmt.Println("stock failed:", err)
		code = 99
	}
	os.Exit(code)
}

func runStock() (int, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	fmt.Printf("pid: %d\nargs: %s\n", os.Getpid(), strings.Join(os.Args[1:], "|"))
	for _, entry := range os.Environ() {
		if key, _, _ := strings.Cut(entry, "="); strings.HasPrefix(key, "HCLOUD_") || key == "POD_NAMESPACE" {
			fmt.Println("env:", key)
		}
	}
	if len(os.Args) < 3 || !strings.HasPrefix(os.Args[2], "--cloud-config=/proc/") {
		return 0, nil
	}
	provider, err := connectAsStock(strings.TrimPrefix(os.Args[2], "--cloud-config="))
	if err != nil {
		return 0, err
	}
	groups, err := provider.NodeGroups(context.Background(), &emptypb.Empty{})
	if err != nil {
		return 0, err
	}
	for _, group := range groups.GetNodeGroups() {
		fmt.Println("group:", group.GetId())
	}
	if code := os.Getenv("STOCK_EXIT"); code != "" {
		return strconv.Atoi(code)
	}
	fmt.Println("waiting")
	received := <-signals
	_, err = provider.Cleanup(context.Background(), &emptypb.Empty{})
	return 40 + int(received.(syscall.Signal)), err
}

// connectAsStock reads the cloud config and its files by path, as the autoscaler does.
func connectAsStock(path string) (pb.CloudProviderClient, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	fmt.Print(string(text))
	var config struct{ Address, Cert, Key, Cacert string }
	if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, err
	}
	pair, pairErr := tls.LoadX509KeyPair(config.Cert, config.Key)
	authority, authorityErr := os.ReadFile(config.Cacert)
	if err := errors.Join(pairErr, authorityErr); err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	conn, err := grpc.NewClient(config.Address, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots})))
	return pb.NewCloudProviderClient(conn), err
}
