# shellcheck shell=bash
# The node's images, made from packages. After changing a recipe, raise its revision in tools.sh.

# pack ROOT PATH COMMAND_JSON NAME... prints a folder as an archive that containerd can import.
pack() {
  local root=$1 path=$2 command=$3 dir=$1.image
  shift 3
  mkdir "$dir"
  tar -C "$root" -cf "$dir/layer.tar" .
  jq --null-input --arg layer "sha256:$(openssl dgst -sha256 -r "$dir/layer.tar" | cut -d' ' -f1)" \
    --arg path "PATH=$path" --argjson command "$command" --arg arch "$(go env GOHOSTARCH)" \
    '{architecture: $arch, os: "linux", config: {Cmd: $command, Env: [$path]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >"$dir/config.json"
  jq --null-input '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "$@" >"$dir/manifest.json"
  tar -C "$dir" -cf - .
  rm -r "$dir"
}

busybox_root() {
  local root=$1 applet
  mkdir -p "$root"/{bin,etc,root,tmp,usr/bin}
  chmod 1777 "$root/tmp"
  cp "$(tool_dir runtime)/bin/busybox" "$root/bin/"
  for applet in $("$root/bin/busybox" --list); do
    [[ -e $root/bin/$applet ]] || ln -s busybox "$root/bin/$applet"
  done
  ln -s /bin/env "$root/usr/bin/env"
  printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/tmp:/bin/false >"$root/etc/passwd"
}

install_base_images() (
  local dir=$1 root=$1/root
  umask 022
  busybox_root "$root"
  pack "$root" /bin '["sh"]' busybox:1.36 busybox:latest >"$dir/busybox.tar"
  pack "$root" /bin '["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]' sandbox/pause:1 >"$dir/pause.tar"
  rm -r "$root"
)

# The Ray image is conda-forge's Ray on the host's bash and C library.
install_ray_image() (
  local dir=$1 version=$2 root=$1/root path=/opt/ray/bin:/bin:/usr/bin
  umask 022
  busybox_root "$root"
  mkdir -p "$root"/{opt,home/ray}
  unshare --mount "$SELF" _call install_ray "$root" "$version"
  cp /bin/bash "$root/bin/"
  {
    ldd /bin/bash | grep -o '/[^ ]*'
    ldconfig -p | grep -oE '/[^ ]*/lib(m|dl|rt|util|pthread|resolv)\.so\.[0-9]+$'
  } | xargs cp --dereference --parents --target-directory "$root"
  # The published image has this user too, and a restricted pod needs one.
  echo ray:x:1000:100::/home/ray:/bin/bash >>"$root/etc/passwd"
  chown 1000:100 "$root/home/ray"
  echo "export PATH=$path" >"$root/etc/profile"
  pack "$root" "$path" '["bash"]' "rayproject/ray:$version" >"$dir/ray.tar"
  rm -r "$root"
)

# Conda writes its prefix into scripts, so Ray is installed at the path that it has in the image.
install_ray() {
  mount --bind "$1/opt" /opt
  # KubeRay probes a cluster that states no rayVersion with options that crash busybox's wget.
  install_conda /opt/ray "ray-default=$2" wget
}
