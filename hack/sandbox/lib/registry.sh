# shellcheck shell=bash
# The addon registry. It has a port for each way of answering, and any host name can be pointed at any of them.
# So each test uses a name of its own, and disturbs no other.

declare -A REGISTRY_PORTS=([normal]=5000 [slow]=5001 [refusing]=5002 [absent]=5003)
# At this rate an image from push_image takes about 30 seconds.
SLOW_RATE=64k

add_registry() {
  local mode
  touch "$STATE/registry.htpasswd" # which lets nobody in
  for mode in normal refusing; do
    render registry.yaml | sed "s|@PORT@|${REGISTRY_PORTS[$mode]}|" >"$STATE/registry-$mode.yaml"
  done
  echo "auth: {htpasswd: {realm: sandbox, path: $STATE/registry.htpasswd}}" >>"$STATE/registry-refusing.yaml"
  for mode in normal refusing; do
    on_node launch "registry-$mode" docker-registry serve "registry-$mode.yaml"
    await "the registry" inside curl --noproxy '*' --silent "http://$MAIN_IP:${REGISTRY_PORTS[$mode]}/v2/"
  done
  on_node forward registry-slow "TCP-LISTEN:${REGISTRY_PORTS[slow]},bind=$MAIN_IP,reuseaddr" "EXEC:$SELF _call relay_slowly"
  point_registry registry.sandbox normal
}

relay_slowly() { socat - "TCP:$MAIN_IP:${REGISTRY_PORTS[normal]}" | pv --quiet --rate-limit "$SLOW_RATE"; }

# point_registry HOST MODE takes effect at the next pull, for which containerd reads the file again.
point_registry() {
  local host=$1 port=${REGISTRY_PORTS[$2]:-}
  [[ $host =~ ^[a-z0-9][a-z0-9.-]*$ && $port ]] || misuse
  mkdir -p "$STATE/registries/$host"
  printf 'server = "http://%s:%s"\n[host]\n' "$MAIN_IP" "$port" >"$STATE/registries/$host/next.toml"
  mv "$STATE/registries/$host"/{next,hosts}.toml
}

# push_image REPOSITORY:TAG does not go through containerd, which would then have the layer and never pull it.
push_image() (
  [[ $1 =~ ^[a-z0-9][a-z0-9._/-]*:[A-Za-z0-9._-]+$ ]] || misuse
  url=http://$MAIN_IP:${REGISTRY_PORTS[normal]}/v2/${1%:*}
  dir=$(mktemp -d -p /run)
  trap 'rm -r "$dir"' EXIT
  umask 022
  busybox_root "$dir/root"
  openssl rand -hex 16 >"$dir/root/etc/image-id"
  pack "$dir/root" /bin '["sh"]' "$1" | tar -x -C "$dir"
  jq --null-input \
    --argjson config "$(push_blob "$url" "$dir/config.json" application/vnd.oci.image.config.v1+json)" \
    --argjson layer "$(push_blob "$url" "$dir/layer.tar" application/vnd.oci.image.layer.v1.tar)" \
    '{schemaVersion: 2, config: $config, layers: [$layer]}' |
    ask_registry --request PUT --header 'Content-Type: application/vnd.oci.image.manifest.v1+json' --data-binary @- "$url/manifests/${1##*:}"
)

# push_blob URL FILE TYPE prints the blob's descriptor.
push_blob() {
  local digest upload
  digest=sha256:$(openssl dgst -sha256 -r "$2" | cut -d' ' -f1)
  upload=$(ask_registry --request POST --write-out '%header{location}' "$1/blobs/uploads/")
  ask_registry --upload-file "$2" "$upload&digest=$digest"
  jq --null-input --arg type "$3" --arg digest "$digest" --argjson size "$(stat -c %s "$2")" '{mediaType: $type, digest: $digest, size: $size}'
}

ask_registry() { curl --noproxy '*' --silent --show-error --fail "$@"; }
