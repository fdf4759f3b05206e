# shellcheck shell=bash
# The images that the labs run, built from a static busybox. Source it.

IMAGES=127.0.0.1:5000/lab

# make_busybox_root DIR: the files of an image.
make_busybox_root() {
  local applet
  mkdir -p "$1"/{bin,etc,tmp}
  chmod -R 755 "$1"
  chmod 1777 "$1/tmp"
  cp "$(command -v busybox)" "$1/bin/busybox"
  for applet in $(busybox --list); do
    [[ $applet == busybox ]] || ln -s busybox "$1/bin/$applet"
  done
}

remove_sh() { rm "$1/bin/sh"; }

# Busybox's own shell finds tar inside itself, so this image gets dash.
remove_tar() {
  rm "$1/bin/tar" "$1/bin/sh"
  add_program "$1" /bin/dash sh
}

# add_program DIR PROGRAM NAME: with its libraries.
add_program() {
  local library
  cp "$2" "$1/bin/$3"
  for library in $(ldd "$2" | grep -o '/[^ ]*'); do install -D "$library" "$1$library"; done
}

# Its ELF header now names s390x as its machine.
make_foreign() { printf '\26' | dd of="$1/bin/busybox" bs=1 seek=18 conv=notrunc status=none; }

# The registry is for loopback, and takes the user "ci" with the password "made-up-password".
add_builder() {
  add_program "$1" "$(command -v buildah)" buildah
  add_program "$1" "$LAB_REGISTRY" registry
  mkdir -p "$1"/{etc/containers,root,run,var/tmp}
  echo 'root:x:0:0::/root:/bin/sh' >"$1/etc/passwd"
  echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$1/etc/containers/policy.json"
  echo 'registry = [{location = "127.0.0.1:5000", insecure = true}]' >"$1/etc/containers/registries.conf"
  perl -e 'print "ci:", crypt("made-up-password", q($2y$04$) . "." x 22)' >"$1/etc/htpasswd"
  cat >"$1/etc/registry.yml" <<END
version: 0.1
storage: {filesystem: {rootdirectory: /tmp/registry}}
http: {addr: "127.0.0.1:5000"}
auth: {htpasswd: {realm: lab, path: /etc/htpasswd}}
END
}

# As packaging/images/transfer.Dockerfile has it, with nothing else.
only_transfer() {
  rm -r "${1:?}"/*
  install -D "$LAB_TRANSFER" "$1/usr/bin/nodewell-transfer"
}

# make_image NAME CONFIG [FUNCTION-THAT-CHANGES-ITS-FILES]: one busybox layer, in "docker save" format.
make_image() {
  local dir=$IMAGE_DIR/$1 sum arch
  make_busybox_root "$dir/root"
  [[ -z ${3:-} ]] || "$3" "$dir/root"
  tar -C "$dir/root" -cf "$dir/layer.tar" .
  read -r sum _ < <(sha256sum "$dir/layer.tar")
  arch=${ARCH:-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')}
  cat >"$dir/config.json" <<END
{"architecture": "$arch", "os": "linux", "config": {"Env": ["PATH=/bin"], $2},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$sum"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$IMAGES/$1:1\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$dir/manifest.json"
  tar -C "$dir" -cf "$dir.tar" manifest.json config.json layer.tar
}

# make_images DIR: writes DIR/NAME.tar for each image.
make_images() {
  local IMAGE_DIR=$1
  make_image pause '"User": "65535", "Cmd": ["sleep", "2147483647"]'
  make_image busybox '"Cmd": ["sh"]'
  make_image nobody '"User": "65534", "Entrypoint": ["false"]'
  make_image no-sh '"Cmd": ["true"]' remove_sh
  make_image no-tar '"Cmd": ["sh"]' remove_tar
  # containerd imports no image that admits to another architecture, though it pulls one.
  ARCH=${FOREIGN_ARCH:-} make_image foreign '"Cmd": ["sh"]' make_foreign
  [[ -z ${LAB_REGISTRY:-} ]] || make_image builder '"Cmd": ["sh"]' add_builder
  [[ -z ${LAB_TRANSFER:-} ]] ||
    make_image transfer '"User": "65532:65532", "Entrypoint": ["/usr/bin/nodewell-transfer"]' only_transfer
  # shellcheck disable=SC2016 # the container expands it
  make_image web '"Cmd": ["sh", "-c", "echo \"$PAGE\" >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"]'
}
