package vendorsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type question struct {
	Type         string          `json:"type"`
	Instructions string          `json:"instructions"`
	Criteria     json.RawMessage `json:"criteria"`
}

func parallelDecisions(_ *http.Request, request struct {
	State     json.RawMessage     `json:"state"`
	Questions map[string]question `json:"questions"`
	Mode      *string             `json:"mode"`
}) (any, error) {
	faults := []error{
		require(request.State != nil, "state is required"),
		require(len(request.State) <= 4*32000, "state is over 32,000 tokens"),
		between("the number of questions", new(len(request.Questions)), 1, 100),
		oneOf("mode", request.Mode, "fast"),
	}
	answers := object{}
	for name, q := range request.Questions {
		answer, err := q.answer()
		answers[name] = answer
		const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
		faults = append(faults, err,
			require(name != "" && strings.Trim(name, nameCharacters) == "", "a question's name is not valid"),
			notBlank("instructions", q.Instructions),
			require(utf8.RuneCountInString(name+q.Instructions+string(q.Criteria)) <= 5000, "a question is over 5,000 characters"))
	}
	citations := each(pagesFor("the evidence", 2), func(p page) object {
		return object{"url": p.url, "title": p.title, "excerpts": []string{p.text}}
	})
	return object{
		"decision_id": "decisions_sim", "mode": "fast", "answers": answers, "citations": citations,
		"usage": object{"input_tokens": 900, "output_tokens": 0},
	}, errors.Join(faults...)
}

func (q question) answer() (object, error) {
	var described map[string]string
	var levels []string
	switch q.Type {
	case "noul":
		if q.Criteria != nil && (json.Unmarshal(q.Criteria, &described) != nil ||
			!slices.Equal(slices.Sorted(maps.Keys(described)), []string{"false", "true"})) {
			return nil, errors.New("the criteria of a noul must describe true and false")
		}
		return object{"type": "noul", "noul": float64(seed(q.Instructions)%99+1) / 100}, nil
	case "choice":
		if json.Unmarshal(q.Criteria, &described) != nil || len(described) < 2 || len(described) > 255 {
			return nil, errors.New("the criteria of a choice must describe 2 to 255 options")
		}
		options := slices.Sorted(maps.Keys(described))
		return object{"type": "choice", "choice": options[0], "probabilities": favouring(options), "confidence": 0.75}, nil
	case "score":
		if json.Unmarshal(q.Criteria, &levels) != nil || len(levels) < 2 || len(levels) > 10 {
			return nil, errors.New("the criteria of a score must list 2 to 10 levels")
		}
		legend := map[string]string{}
		for i, level := range levels {
			legend[strconv.Itoa(i)] = level
		}
		probabilities := favouring(slices.Sorted(maps.Keys(legend)))
		return object{"type": "score", "score": float64(len(levels)) / 8, "legend": legend, "probabilities": probabilities}, nil
	}
	return nil, fmt.Errorf("%q is not a type of question", q.Type)
}

// favouring gives the first option three chances in four, and shares out the rest.
func favouring(options []string) map[string]float64 {
	probabilities := map[string]float64{options[0]: 0.75}
	for _, option := range options[1:] {
		probabilities[option] = 0.25 / float64(len(options)-1)
	}
	return probabilities
}
