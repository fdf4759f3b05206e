# shellcheck shell=bash
# Bash reads this before a step's script, whose own ERR trap replaces this one. It notes the line of
# the command that ends the step, and then reads the file that the workflow or the image names.
trap '{ [[ $- != *e* || ${#BASH_SOURCE[@]} != 1 ]] || echo "$LINENO" >"$0.line" || :; } 2>/dev/null' ERR
BASH_ENV=$NODEWELL_OWN_BASH_ENV
unset NODEWELL_OWN_BASH_ENV NODEWELL_BASH_ENV
# shellcheck disable=SC1090
if [[ -z $BASH_ENV ]]; then unset BASH_ENV; elif [[ -r $BASH_ENV ]]; then . "$BASH_ENV"; fi
