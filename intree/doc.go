// Package intree implements the provider interfaces of cluster-autoscaler 1.37.
// It only translates: every decision is the root package's. A build of the
// autoscaler links it in by importing the folder _register.
package intree
