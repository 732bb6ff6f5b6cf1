# Makes an empty file in a folder or one of its subfolders, and prints the uid that did and the path below the folder.
# Arguments: the folder and the file's name.
cd "$1" 2>/dev/null || {
	echo "there is no such folder" >&2
	exit 1
}
# Users' folders come first: each may be a mount of its own, and they are where output goes.
for dir in */ .; do
	owner=$(stat -Lc %u "./$dir" 2>/dev/null) || continue
	if timeout -s KILL 20 setpriv --reuid "$owner" touch "./$dir/$2" 2>/dev/null; then
		echo "$owner $dir/$2"
		exit
	fi
done
echo "nothing can be written there" >&2
exit 1
