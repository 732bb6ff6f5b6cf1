# Merges an archive of another server's accounting files into this host's.
# Arguments: the folder of the files, the archive, and the note that this is due.
books=$1 archive=$2 due=$3 theirs=$1.new

umask 077
rm -rf "$theirs"
mkdir -p "$books" "$theirs"
gzip -t "$archive"
tar -C "$theirs" -xzf "$archive"
for file in "$theirs"/*; do
	own=$books/${file##*/}
	if [ -f "$own" ] && [ -f "$file" ]; then
		case ${file##*/} in *[!0-9]*) continue ;; esac # an archive, not a day's lines
		grep -avxFf "$file" "$own" >"$theirs/.later" || [ $? = 1 ]
		cat "$theirs/.later" >>"$file"
	elif [ -e "$own" ] || [ ! -e "$file" ]; then
		continue
	fi
	sync "$file"
	mv "$file" "$own"
done
sync "$books"
rm -rf "$theirs" "$archive" "$due"
