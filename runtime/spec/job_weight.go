package spec

import "encoding/json"

// jobIfSet is the weight of qsub -p, or nil if the site has left it out.
func (w Weights) jobIfSet() *float64 {
	if w.Job == 0 && !w.JobZero {
		return nil
	}
	return &w.Job
}

// plainWeights is Weights without its methods.
type plainWeights Weights

// weightsJSON has "job" only if it is set, as the files do.
type weightsJSON struct {
	plainWeights
	Job *float64 `json:"job,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (w Weights) MarshalJSON() ([]byte, error) {
	return json.Marshal(weightsJSON{plainWeights(w), w.jobIfSet()})
}

// UnmarshalJSON implements json.Unmarshaler.
func (w *Weights) UnmarshalJSON(data []byte) error {
	read := weightsJSON{plainWeights: plainWeights(*w)}
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	*w = Weights(read.plainWeights)
	if read.Job != nil {
		w.Job = *read.Job
		w.JobZero = w.Job == 0
	}
	return nil
}
