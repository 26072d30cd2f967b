// Package pb holds the wire types of cluster-autoscaler's external gRPC protocol.
package pb

//go:generate buf generate
