//go:build e2e

// Package e2e tests the built binary on the sandbox, through what a user can see.
package e2e

import (
	"os"
	"testing"

	"github.com/runtender/runtender/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
