package worker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/rest"

	"github.com/runtender/runtender/worker"
)

func TestNewRefusesBadOptions(t *testing.T) {
	for want, change := range map[string]func(*worker.Options){
		"no Kubernetes configuration":    func(o *worker.Options) { o.Kubernetes = nil },
		"no namespace was given":         func(o *worker.Options) { o.Namespaces = nil },
		"not the name of a namespace":    func(o *worker.Options) { o.Namespaces = []string{"a", ""} },
		"name of a service account":      func(o *worker.Options) { o.ServiceAccounts = []string{"A B"} },
		`"strict" is not off or owned`:   func(o *worker.Options) { o.SecretPolicy = "strict" },
		"reap interval -1ns is negative": func(o *worker.Options) { o.ReapInterval = -1 },
		"must start with file://":        func(o *worker.Options) { o.Store = "ftp://logs" },
	} {
		options := worker.Options{Kubernetes: &rest.Config{Host: "https://cluster.invalid"}, Namespaces: []string{"ml"}}
		change(&options)
		_, err := worker.New(nil, options)
		assert.ErrorContains(t, err, want)
	}
}
