version: "2"

run:
  build-tags: [e2e]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/runtender/runtender]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - gomoddirectives
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - promlinter
    - reassign
    - revive
    - sloglint
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling]

  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error]

    # Imports go one way. Each rule lists all that a layer may import from this module; tests may reach further.
    depguard:
      rules:
        run:
          list-mode: lax
          files: ["**/run/*.go", "!$test"]
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
            - {pkg: k8s.io/client-go, desc: this layer makes no request to Kubernetes}
            - {pkg: gocloud.dev, desc: this layer opens no bucket}
            - {pkg: go.temporal.io, desc: the types need no Temporal client}
        wire:
          list-mode: lax
          files: ["**/internal/wire/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
            - {pkg: k8s.io/client-go, desc: this layer makes no request to Kubernetes}
            - {pkg: gocloud.dev, desc: this layer opens no bucket}
        workflows:
          list-mode: lax
          files: ["**/workflows/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
            - {pkg: k8s.io/client-go, desc: this layer makes no request to Kubernetes}
            - {pkg: gocloud.dev, desc: this layer opens no bucket}
        pure:
          list-mode: lax
          files: ["**/internal/manifest/*.go", "**/internal/diagnose/*.go", "**/internal/schema/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
            - {pkg: k8s.io/client-go, desc: this layer makes no request to Kubernetes}
            - {pkg: gocloud.dev, desc: this layer opens no bucket}
        starter:
          list-mode: lax
          files: ["**/starter/*.go", "!**/examples/**", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
            - github.com/runtender/runtender/internal/manifest
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
            - {pkg: k8s.io/client-go, desc: this layer makes no request to Kubernetes}
            - {pkg: gocloud.dev, desc: this layer opens no bucket}
        clients:
          list-mode: lax
          files: ["**/internal/cluster/*.go", "**/internal/store/*.go", "**/internal/registry/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
            - github.com/runtender/runtender/internal/manifest
            - github.com/runtender/runtender/internal/diagnose
            - github.com/runtender/runtender/internal/schema
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
        readers:
          list-mode: lax
          files: ["**/internal/workload/*.go", "**/internal/logs/*.go", "**/internal/results/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
            - github.com/runtender/runtender/internal/manifest
            - github.com/runtender/runtender/internal/diagnose
            - github.com/runtender/runtender/internal/schema
            - github.com/runtender/runtender/internal/cluster
            - github.com/runtender/runtender/internal/store
            - github.com/runtender/runtender/internal/registry
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
        policies:
          list-mode: lax
          files: ["**/internal/secrets/*.go", "**/internal/teardown/*.go", "**/internal/metrics/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
            - github.com/runtender/runtender/internal/manifest
            - github.com/runtender/runtender/internal/diagnose
            - github.com/runtender/runtender/internal/schema
            - github.com/runtender/runtender/internal/cluster
            - github.com/runtender/runtender/internal/store
            - github.com/runtender/runtender/internal/registry
            - github.com/runtender/runtender/internal/workload
            - github.com/runtender/runtender/internal/logs
            - github.com/runtender/runtender/internal/results
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
        steps:
          list-mode: lax
          files: ["**/internal/steps/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
            - github.com/runtender/runtender/internal/manifest
            - github.com/runtender/runtender/internal/diagnose
            - github.com/runtender/runtender/internal/schema
            - github.com/runtender/runtender/internal/cluster
            - github.com/runtender/runtender/internal/store
            - github.com/runtender/runtender/internal/registry
            - github.com/runtender/runtender/internal/workload
            - github.com/runtender/runtender/internal/logs
            - github.com/runtender/runtender/internal/results
            - github.com/runtender/runtender/internal/secrets
            - github.com/runtender/runtender/internal/teardown
            - github.com/runtender/runtender/internal/metrics
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
        activities:
          list-mode: lax
          files: ["**/activities/*.go", "**/internal/reaper/*.go", "!$test"]
          allow:
            - github.com/runtender/runtender/run
            - github.com/runtender/runtender/internal/wire
            - github.com/runtender/runtender/internal/manifest
            - github.com/runtender/runtender/internal/diagnose
            - github.com/runtender/runtender/internal/schema
            - github.com/runtender/runtender/internal/cluster
            - github.com/runtender/runtender/internal/store
            - github.com/runtender/runtender/internal/registry
            - github.com/runtender/runtender/internal/workload
            - github.com/runtender/runtender/internal/logs
            - github.com/runtender/runtender/internal/results
            - github.com/runtender/runtender/internal/secrets
            - github.com/runtender/runtender/internal/teardown
            - github.com/runtender/runtender/internal/metrics
            - github.com/runtender/runtender/internal/steps
          deny:
            - {pkg: github.com/runtender/runtender, desc: imports go one way}
        worker:
          files: ["**/worker/*.go", "!$test"]
          deny:
            - {pkg: github.com/runtender/runtender/internal/cli, desc: imports go one way}
