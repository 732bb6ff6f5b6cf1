package spec

// Mom holds the settings that every mom gets.
type Mom struct{}

// Usecp says that paths below From on Host are also below To on the nodes.
type Usecp struct {
	Host string `json:"host"`
	From string `json:"from"`
	To   string `json:"to"`
}
