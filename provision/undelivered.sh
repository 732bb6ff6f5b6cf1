# Moves the output that has not been delivered out of a mom's state, once its jobs have ended.
# Prints how many files the folder then has. They keep their owners, who alone can read them.
# Arguments: the mom's state, and the folder.
state=$1 folder=$2

for file in "$state"/runs/*/stdout "$state"/runs/*/stderr "$state"/kept/*/stdout "$state"/kept/*/stderr; do
	[ -f "$file" ] && [ -s "$file" ] || continue
	run=${file%/*}
	mkdir -p "$folder"
	mv -T --backup=numbered "$file" "$folder/${run##*/}.${file##*/}"
done
[ ! -d "$folder" ] || sync -f "$folder"
ls -A "$folder" 2>/dev/null | wc -l
