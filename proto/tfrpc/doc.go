// Package tfrpc holds the gRPC clients and servers of the services in package tfpb.
// It serves package core and is not part of the public API.
package tfrpc
