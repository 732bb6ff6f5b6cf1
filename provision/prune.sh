# Removes the releases that no link points to and no process runs. A site may keep files of its own beside them.
# Arguments: the folders for commands, releases, and earlier releases.
used=$(readlink "$1/torsion" "$1/torsion-node" "$1/torsion-store" /proc/[0-9]*/exe 2>/dev/null || true)
for release in "$2"/* "$3"/*; do
	echo "${release##*/}" | grep -qxE '[0-9a-f]{12}' || continue
	case $used in *"$release/"*) ;; *) rm -rf "$release" ;; esac
done
rmdir "$3" 2>/dev/null || true
