#!/usr/bin/env bash
# Gradescope runs this once, as root, from /autograder/source. The base image's Python is older
# than the pinned libraries support, so the pinned Python is installed from conda-forge.
set -euo pipefail
umask 022  # the child that runs students' code as `nobody` must be able to read the installation

micromamba_url=https://conda.anaconda.org/conda-forge/linux-64/micromamba-2.9.0-0.tar.bz2
micromamba_sha256=8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd

cd "$(dirname "$0")"
prefix=$(dirname "$PWD")/python
download_directory=$(mktemp -d)
trap 'rm -rf "$download_directory"' EXIT

packages=(bzip2 ca-certificates curl libseccomp2)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${packages[@]}"
fi

archive=$download_directory/micromamba.tar.bz2
curl --fail --silent --show-error --location --retry 3 --output "$archive" "$micromamba_url"
echo "$micromamba_sha256  $archive" | sha256sum --check --quiet
tar --extract --file "$archive" --directory "$download_directory" bin/micromamba
# micromamba verifies each package against the SHA-256 in the channel's index. It also keeps a
# cache and a lock in HOME.
HOME=$download_directory "$download_directory/bin/micromamba" create --yes --quiet --no-rc \
    --root-prefix "$download_directory/cache" --prefix "$prefix" \
    --channel conda-forge "python=$(cat .python-version)" pip

"$prefix/bin/python" -m pip install --quiet --no-cache-dir --root-user-action ignore \
    --constraint constraints.txt --requirement requirements.txt
