# Prints the highest job number of which this host has a trace, or 0.
# Arguments: the mom's state folder, and the file of the number that an empty server began with.
mom=$1 first=$2

{
	echo 0
	cat "$first" || true
	grep -o '"number":[0-9]*' "$mom/number.json" || true
	ls "$mom/runs" "$mom/kept" | grep -o '^[0-9][0-9]*' || true
	find "$mom/ledger" -type f -exec grep -aho '^{"id":"[0-9]*' {} + || true
} 2>/dev/null | grep -o '[0-9][0-9]*$' | sort -n | tail -n 1
