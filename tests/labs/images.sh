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
  local library
  rm "$1/bin/tar" "$1/bin/sh"
  cp /bin/dash "$1/bin/sh"
  for library in $(ldd /bin/dash | grep -o '/[^ ]*'); do install -D "$library" "$1$library"; done
}

# make_image NAME CONFIG [FUNCTION-THAT-CHANGES-ITS-FILES]: one busybox layer, in "docker save" format.
make_image() {
  local dir=$IMAGE_DIR/$1 sum arch
  make_busybox_root "$dir/root"
  [[ -z ${3:-} ]] || "$3" "$dir/root"
  tar -C "$dir/root" -cf "$dir/layer.tar" .
  read -r sum _ < <(sha256sum "$dir/layer.tar")
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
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
  # shellcheck disable=SC2016 # the container expands it
  make_image web '"Cmd": ["sh", "-c", "echo \"$PAGE\" >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"]'
}
