# Removes the releases that no link points to and no process runs.
# Arguments: the folders for commands and releases.
used=$(readlink "$1/torsion" "$1/torsion-node" /proc/[0-9]*/exe 2>/dev/null || true)
for release in "$2"/*; do
	case $used in *"$release/"*) ;; *) rm -rf "$release" ;; esac
done
