package httpapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
)

const (
	outputPatience = 10 * time.Second
	outputPause    = 100 * time.Millisecond
)

func (h *Streams) addOutput(mux *router) {
	pieces := reads("POST /v1/jobs/{id}/output", "Read a job's output as a series of JSON values, in a way that can be resumed")
	rawRoute(mux, answers[api.OutputPiece]("application/jsonl", pieces), h.streamOutput)
	text := reads("GET /v1/jobs/{id}/output", "Read a job's output as it is, like qcat",
		flag("stderr", "Standard error instead of standard output."),
		flag("follow", "Wait for the job to start, and go on until it ends."),
		number("offset", "Skip so many bytes of the latest run's output."))
	rawRoute(mux, answers[string]("text/plain", text), h.streamText)
}

func (h *Streams) streamText(w http.ResponseWriter, r request, _ *api.None) error {
	values := r.URL.Query()
	q := api.OutputQuery{Stderr: values.Get("stderr") == "true", Follow: values.Get("follow") == "true"}
	if values.Has("offset") {
		j, err := visibleJob(h.Store, r, r.PathValue("id"), true)
		if err != nil {
			return err
		}
		q.Offset, err = strconv.ParseInt(values.Get("offset"), 10, 64)
		if err != nil {
			return api.Errorf(api.InvalidRequest, "the offset %.40q is not a number", values.Get("offset"))
		}
		if j.Attempt != nil {
			q.Attempt = j.Attempt.Number
		}
	}
	// qcat asks again by itself while the job waits or its file moves. A plain client would not.
	for giveUp := time.Now().Add(outputPatience); ; {
		err := h.streamOutput(w, r, new(q))
		if err == nil || codes.Answer(err).Code != api.Busy || !q.Follow && time.Now().After(giveUp) {
			return err
		}
		select {
		case <-r.Context().Done():
			return err
		case <-time.After(outputPause):
		}
		r.view = h.View()
	}
}

// copyOutput answers with what a mom sends: the bytes alone for a GET, and otherwise the pieces.
// If the output is cut short, so is the answer, which an HTTP client then reports.
func copyOutput(w http.ResponseWriter, r request, mom io.ReadCloser) error {
	defer mom.Close()
	defer context.AfterFunc(r.Context(), func() { mom.Close() })()
	asText := r.Method != http.MethodPost
	w.Header().Set("Content-Type", "application/jsonl")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds back a running job's output
	if asText {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	pieces := json.NewDecoder(mom)
	for begun := false; ; begun = true {
		var piece api.OutputPiece
		err := pieces.Decode(&piece)
		switch {
		case err != nil && !begun:
			return api.Errorf(api.Busy, "the job's node has not answered: %v", err)
		case err != nil:
		case !asText:
			err = json.NewEncoder(w).Encode(piece)
		case piece.Failure != "" && !begun:
			return api.Errorf(api.BadState, "%s", piece.Failure)
		case piece.Failure != "":
			err = io.ErrUnexpectedEOF
		default:
			_, err = w.Write(piece.Data)
		}
		if err == nil {
			err = http.NewResponseController(w).Flush()
		}
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		if piece.End {
			return nil
		}
	}
}
