#!/usr/bin/env bash
# Run a command with all optional programs hidden, whether or not they are installed.
set -euo pipefail
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
mkdir "$temporary_directory/bin" "$temporary_directory/wordnet"

# Build a PATH of symlinks to all other programs. If two share a name, the first takes precedence.
IFS=: read -ra directories <<<"$PATH"
for directory in "${directories[@]}"; do
  [[ $directory = /* && -d $directory ]] || continue
  find "$directory/" -mindepth 1 -maxdepth 1 -exec ln -s -t "$temporary_directory/bin" {} + 2>/dev/null || true
done
rm -f "$temporary_directory"/bin/{chromium*,dot,java,spamassassin,spamc,weka}

# WordNet is located by directory. This invalid database is found first, so any use of it fails.
touch "$temporary_directory/wordnet/data.noun"

PATH=$temporary_directory/bin WNSEARCHDIR=$temporary_directory/wordnet "$@"
