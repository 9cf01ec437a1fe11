# Functions that workflowcheck takes for non-deterministic, and are not.
decls:
  # These lock and cache internally, but their results depend on their input alone.
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  sigs.k8s.io/json.UnmarshalStrict: false
  # These sort the keys of the maps that they walk.
  (*github.com/runtender/runtender/run.faults).env: false
  (*github.com/runtender/runtender/run.faults).grace: false
  (*github.com/runtender/runtender/run.faults).labels: false
