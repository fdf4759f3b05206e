# shellcheck shell=bash
# The arguments that lab.sh and bench.sh share. Source it.

# choose FOLDER FILE [NAME...] [-- REST...]: sets `chosen` to the names, or else to each folder in
# FOLDER that holds FILE, and `rest` to what follows `--`.
# shellcheck disable=SC2034 # the caller reads them
choose() {
  local folder=$1 file=$2 found
  shift 2
  chosen=()
  while (($# > 0)); do
    [[ $1 != -- ]] || { shift; break; }
    [[ -f $folder/$1/$file ]] || { echo "${0##*/}: there is no $folder/$1" >&2; exit 2; }
    chosen+=("$1")
    shift
  done
  rest=("$@")
  ((${#chosen[@]} == 0)) || return 0
  for found in "$folder"/*/"$file"; do chosen+=("$(basename "${found%/*}")"); done
}
