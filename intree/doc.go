// Package intree compiles the provider into cluster-autoscaler 1.36, under the
// build tag hetzner. It only translates: every decision is the root package's.
package intree
