# shellcheck shell=sh
# Lists files with built-ins alone, since an image need have no find.

# list_tree FOLDER/ DEPTH: prints each path below FOLDER, and a NUL after it. A DEPTH under 1 has no
# limit, and then follows no link, since one may lead in a circle.
list_tree() {
  for _path in "$1"* "$1".[!.]* "$1"..?*; do
    [ -e "$_path" ] || [ -L "$_path" ] || continue
    case $_path in */.git) continue ;; esac
    printf '%s\000' "$_path"
    if [ "$2" != 1 ] && [ -d "$_path" ] && { [ "$2" -gt 1 ] || [ ! -L "$_path" ]; }; then
      list_tree "$_path/" $(($2 - 1))
    fi
  done
}
