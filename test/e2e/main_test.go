//go:build e2e

// Package e2e tests the built binary on the sandbox, through what a user can see.
//
// A test that needs an operator, compiles another binary or waits out a mishap must have one of the words
// of SECOND_TIER in the Makefile in its name. The other tests run with no addon.
package e2e

import (
	"os"
	"testing"

	"github.com/runtender/runtender/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
