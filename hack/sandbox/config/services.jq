# In: watch events of EndpointSlices. Out: after each, a whole hosts file with ";" between its lines.
def hosts:
  "\(.metadata.labels["kubernetes.io/service-name"]).\(.metadata.namespace).svc.cluster.local" as $service
  | .endpoints[]?
  | select(.conditions.ready != false)
  | "\(.addresses[0]) \($service)", (select(.hostname) | "\(.addresses[0]) \(.hostname).\($service)");

foreach inputs as {type: $type, object: $slice} (
  {};
  (.[$slice.metadata.uid] = if $type == "DELETED" then [] else [$slice | hosts] end) | with_entries(select(.value != []));
  [.[][]] | join(";")
)
