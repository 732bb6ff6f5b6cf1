package api

// Charge is what a job costs, in the hours of a budget.
type Charge struct {
	// Rate is for an hour. While the job waits it is the most that its nodes may make it.
	Rate float64 `json:"rate"`
	// The rate is the sum of the Items times the Factors. Both are left out if prices have changed since the job started.
	Items   []ChargeItem   `json:"items,omitempty"`
	Factors []ChargeFactor `json:"factors,omitempty"`
	// Spent is for all of the job's runs so far.
	Spent float64 `json:"spent"`
}

// ChargeItem is an amount of one resource, at a price for each unit. A size is in gigabytes.
type ChargeItem struct {
	Resource string  `json:"resource"`
	Amount   float64 `json:"amount"`
	IsSize   bool    `json:"isSize,omitempty"`
	Price    float64 `json:"price"`
}

// ChargeFactor is that of a queue or a QOS.
type ChargeFactor struct {
	Subject string  `json:"subject"` // such as "queue gpu"
	Factor  float64 `json:"factor"`
}
