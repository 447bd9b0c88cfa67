#!/usr/bin/env bash
# Install the committed tree into empty environments, from a wheel and from a git URL, make each
# read-only, and run `run` and `predict` from outside the checkout.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
work_directory=$(mktemp -d)
trap 'chmod -R u+w "$work_directory"; rm -rf "$work_directory"' EXIT
unset PYTHONPATH NUMBA_CACHE_DIR XDG_CACHE_HOME

# Root ignores file modes unless it drops CAP_DAC_OVERRIDE.
unprivileged=(env)
if [ "$(id -u)" = 0 ]; then
  unprivileged=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override env)
fi

check_install() { # Arguments: a name, the pip requirement, and the mode of the home directory.
  local venv=$work_directory/$1/venv home=$work_directory/$1/home run_directory=$work_directory/$1/job
  mkdir -p "$home" "$run_directory"
  "$python" -m venv "$venv"
  "$venv/bin/pip" install -q --disable-pip-version-check -c "$repo/constraints.txt" "$2"
  chmod -R a-w "$venv"
  chmod "$3" "$home"
  if "${unprivileged[@]}" touch "$venv/probe" 2>/dev/null; then
    echo "$venv is still writable" >&2
    exit 1
  fi
  cd "$run_directory"
  local featsift=("${unprivileged[@]}" HOME="$home" "$venv/bin/featsift")
  "${featsift[@]}" run example:breast-cancer --out results
  "${featsift[@]}" predict results example:breast-cancer -o predictions.csv
  for file in result.json features.csv model.featsift report.html; do
    test -s "results/$file"
  done
  test "$(wc -l <predictions.csv)" -eq 570
  echo "ok: installed from $1, read-only"
}

cd "$work_directory"
git init -q source
git -C source fetch -q "$repo" HEAD
git -C source checkout -q -b checked FETCH_HEAD
"$python" -m venv builder
builder/bin/pip wheel -q --disable-pip-version-check --no-deps -w dist ./source
check_install wheel "$(echo "$work_directory"/dist/featsift-*.whl)" u+w
check_install git "git+file://$work_directory/source" a-w # No cache directory is writable.
