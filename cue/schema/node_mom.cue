package schema

#Node: {
	// Replaces the top-level `usecp` on this node. With `[]` all its output goes over the network.
	usecp?: [...#Usecp]
	// How its mom's settings differ from the top-level `mom`.
	mom?: #NodeMom
}

// Takes every field of the top-level `mom` but `login` and `loginGroups`. A hook or a single value replaces the site's;
// `environment`, `healthChecks` and `ulimits` are merged with the site's by name.
#NodeMom: {
	// The site's settings that this node does without: `["prologue", "healthChecks.nhc", "environment.SCRATCH"]`.
	without?: [...string]
}
