package httpapi

import (
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/openapi"
)

// checkParameters refuses what the route would ignore: a misspelt filter would select everybody's jobs.
// It rewrites each switch as true or false, since Python's clients send True.
func (op operation) checkParameters(u *url.URL) error {
	if u.RawQuery == "" || op.Pattern == anyOtherRoute {
		return nil
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return api.Errorf(api.InvalidRequest, "the query cannot be read: %.200v", err)
	}
	for name, values := range query {
		i := slices.IndexFunc(op.Query, func(p openapi.Parameter) bool { return p.Name == name })
		if i < 0 {
			return api.Errorf(api.InvalidRequest, "%s has no parameter %.80q%s", op.Pattern, name, op.knownParameters())
		}
		kind := op.Query[i].Type.Kind()
		if kind != reflect.Slice && len(values) > 1 {
			return api.Errorf(api.InvalidRequest, "the parameter %s takes one value, and has %d", name, len(values))
		}
		if kind == reflect.Bool {
			on, err := strconv.ParseBool(values[0])
			if err != nil {
				return api.Errorf(api.InvalidRequest, "the parameter %s is true or false, not %.40q", name, values[0])
			}
			values[0] = strconv.FormatBool(on)
		}
	}
	u.RawQuery = query.Encode()
	return nil
}

func (op operation) knownParameters() string {
	if len(op.Query) == 0 {
		return ""
	}
	var names []string
	for _, p := range op.Query {
		names = append(names, p.Name)
	}
	return ", only " + strings.Join(names, ", ")
}
