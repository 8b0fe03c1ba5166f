# Installs what the tests and benchmarks need. Other scripts source it from the repository's root.

# Cargo's folder, and the unoptimised build in it. TAMIS_BUILT names a build that is already up to date.
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
built=$(realpath -m "${TAMIS_BUILT:-$target/debug}")

# Tests run in many folders.
if [ -z "${TAMIS_TEST_DATA:-}" ]; then
    unset TAMIS_TEST_DATA
else
    TAMIS_TEST_DATA=$(realpath -e "$TAMIS_TEST_DATA")
fi

step() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
}

# Says that the checks in $1 did not run for want of $2, and adds that to the summary of scripts/test.
skipped() {
    echo "Skipped for want of ${2:-TAMIS_TEST_DATA}: $1" | tee -a "${TAMIS_SKIPPED:-/dev/null}" >&2
}

need_build() {
    [ -n "${TAMIS_BUILT:-}" ] || cargo build --locked --quiet "$@"
    export TAMIS_BUILT=$built
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    local missing=() package as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) = *'ok installed'* ]] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "note: this needs what Debian calls ${missing[*]}" >&2
        return 0
    fi
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing ${missing[*]}." >&2
    "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null && return 0
    echo "error: have root run this first: apt-get install ${missing[*]}" >&2
    return 1
}

# Makes a Python environment called $1 under target/, installs the other arguments in it, and puts it on the path.
need_python() {
    local folder="$PWD/target/venv/$1"
    shift
    if ! "$folder/bin/pip" --version >/dev/null 2>&1; then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
        python3 -m venv --clear "$folder"
    fi
    "$folder/bin/pip" install -q --disable-pip-version-check "$@"
    export PATH="$folder/bin:$PATH"
}

# Commits the working tree to a repository under target/, and prints its URL. The same files give the same commit.
snapshot_url() (
    export GIT_DIR=$target/snapshot.git GIT_CONFIG_GLOBAL=/dev/null
    export GIT_{AUTHOR,COMMITTER}_{NAME=tamis,EMAIL=tamis@localhost,DATE=2000-01-01T00:00:00Z}
    rm -rf "$GIT_DIR" &&
        git init -q --bare -b main &&
        git --work-tree=. add -A &&
        git --work-tree=. commit -q -m Snapshot &&
        python3 -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$GIT_DIR"
)

# Cargo would take another copy of the sources for this one, and trust what it built from either. From here on, a
# wrapper that does nothing, kept in the folder $1, gives the workspace's own crates separate files.
build_apart() {
    ln -sf "$(command -v env)" "$1/env"
    touch "$1/apart-since"
    export RUSTC_WORKSPACE_WRAPPER=$1/env CARGO_INCREMENTAL=0
}

remove_what_was_built_apart() {
    find "$target/debug/deps" -name '*tamis*' -newer "$1/apart-since" -delete
    unset RUSTC_WORKSPACE_WRAPPER
}

# Prints each command of the README and the manual that starts with $1, once. Fails if there is none.
documented() {
    grep -rhoP --include='*.md' "(^|(?<=\`))$1 [^\`]+?(?=\`| +#|\$)" ./*.md docs bindings/*/*.md | sort -u
}
