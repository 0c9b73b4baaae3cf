#!/usr/bin/env bash
# check_install.sh [git]
# Installs a wheel of this tree (or, with `git`, its last commit by URL) in a fresh venv, and uses
# it from an empty folder.
set -euo pipefail
[[ $# == 0 || $* == git ]] || { echo "usage: $0 [git]" >&2; exit 2; }

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d) server=
trap '[[ -z $server ]] || { kill "$server" && wait "$server"; } || true; rm -rf "$scratch"' EXIT
unset PYTHONPATH PYTHONDONTWRITEBYTECODE "${!OS_@}" "${!STOKER_@}"

"${PYTHON:-python3}" -m venv "$scratch/venv"
export PATH=$scratch/venv/bin:$PATH STOKER_STATE_DIR=$scratch/state no_proxy=127.0.0.1
mkdir "$scratch/empty"
cd "$scratch/empty"

# Compiling all of openstacksdk would take longer than the rest of this check.
if [[ $# == 0 ]]; then
    pip wheel --quiet --no-deps --wheel-dir "$scratch/dist" "$checkout"
    pip install --quiet --no-compile "$scratch"/dist/stoker-*.whl
else
    pip install --quiet --no-compile "git+file://$checkout"
fi

stoker --version
stoker demo 2>&1 | tail -n 15
[[ -z $(ls -A) ]] || { echo "The demo left files behind." >&2; exit 1; }
stoker examples
stoker validate examples/web-tier/stack.yaml

stoker serve --bind 127.0.0.1:0 --log-level error >"$scratch/said" &
server=$!
for _ in {1..600}; do
    grep -qs ^Ready "$scratch/said" && break
    sleep 0.2
done
python - "$(sed -n 's/^Console: *//p' "$scratch/said")" <<'PYTHON'
import re
import sys
from urllib.parse import urljoin
from urllib.request import urlopen

page = urlopen(sys.argv[1].rstrip("/"), timeout=60)
files = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', page.read().decode())
assert files, "The console's page names no script and no style."
for file in files:
    assert urlopen(urljoin(page.url, file), timeout=60).read(), f"{file} is empty."
print(f"The console serves its page and {len(files)} files.")
PYTHON
echo "The installation works."
