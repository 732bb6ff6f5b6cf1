# Removes a stopped member of the heads' store.
# Arguments: its folder, the folder in which to keep its data or else nothing, then further paths.
store=$1 aside=$2
shift 2

umask 077
if [ -n "$aside" ] && [ -d "$store/data" ]; then
	mkdir -p "$aside"
	cp -p "$store/seat.json" "$aside" || true
	mv "$store/data" "$aside/data"
fi
# Without its seat the member cannot start, whatever is left of the rest.
rm -f "$store/seat.json"
if [ -L "$store" ] || mountpoint -q "$store"; then
	find "$store/" -xdev -mindepth 1 -delete # the site made this place, so only its content is ours
else
	rm -rf --one-file-system "$store"
fi
rm -rf "$@"
