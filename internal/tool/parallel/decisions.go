package parallel

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

const (
	maxQuestions = 20
	maxState     = 100_000 // bytes: safely under Parallel's limit of about 32,000 tokens

	decisionsDescription = "Ask Parallel for typed judgements about a subject, grounded in web evidence: the probability of a yes " +
		"(noul), one of your options (choice), or a level on your scale (score). Returns answers by question name, " +
		"any of which can be a refusal, and citations."

	// The questions are a list, because some providers refuse an object with free keys.
	decisionsSchema = `{"type":"object","properties":{` +
		`"state":{"type":"string","description":"The subject, and any context that all the questions share."},` +
		`"questions":{"type":"array","minItems":1,"maxItems":%[1]d,"description":"At most %[1]d questions.","items":{"type":"object","properties":{` +
		`"name":{"type":"string","description":"A key for the answer, used once: letters, digits, _ and - only."},` +
		`"type":{"type":"string","enum":["noul","choice","score"]},` +
		`"instructions":{"type":"string","description":"The question."},` +
		`"criteria":{"type":"array","items":{"type":"string"},"description":` +
		`"For choice, 2 to 255 options. For score, 2 to 10 levels, lowest first. For noul, leave it out."}},` +
		`"required":["name","type","instructions"]}}},"required":["state","questions"]}`
)

func (c *Client) decisions() *tool.Tool {
	schemas := numbered(maxQuestions, func(n int) string { return fmt.Sprintf(decisionsSchema, n) })
	return &tool.Tool{
		Info: tool.Info{
			Type:        "parallel:decisions",
			Description: "A probability, a choice or a score for each of the model's questions, from web evidence",
			Price:       "$0.001 a call",
			Params:      []tool.Param{tool.MaxUses(10, 3), tool.Count("max_questions", "Questions in a call", maxQuestions, 10)},
		},
		Sample: `{"state":"The Moon","questions":[{"name":"orbits","type":"noul","instructions":"Does it orbit the Earth?"}]}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			limit := params.Whole("max_questions")
			plan := func(arguments string) (tool.Plan, error) { return c.planDecisions(arguments, limit) }
			return []tool.Function{{Name: "parallel_decisions", Description: decisionsDescription, Schema: schemas[limit], Plan: plan}}, nil
		},
	}
}

type decisionsRequest struct {
	State     json.RawMessage   `json:"state"`
	Questions ordered[question] `json:"questions"`
}

func (c *Client) planDecisions(arguments string, limit int) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	state := args.Value("state")
	switch {
	case state.Type == gjson.Null || strings.TrimSpace(state.String()) == "":
		args.Fail("state is required: describe the subject of the questions")
	case len(state.String()) > maxState:
		args.Fail("state is too long: it has %d bytes, and the limit is %d", len(state.String()), maxState)
	case !json.Valid([]byte(state.Raw)):
		args.Fail("state is nested too deeply")
	}
	request := decisionsRequest{json.RawMessage(state.Raw), readQuestions(args, limit)}
	names := request.Questions.keys()
	return tool.Plan{
		Action:   `{"type":"decisions","questions":` + tool.Encode(names) + `}`,
		Subject:  strings.Join(names, ", "),
		Attempts: c.attempt(UnitPrice, 15*time.Second, func(ctx context.Context) (tool.Result, error) { return c.decide(ctx, request) }),
	}, args.Err()
}

type answer struct {
	Type          string             `json:"type"`
	Noul          *float64           `json:"noul,omitempty"`
	Choice        *string            `json:"choice,omitempty"`
	Score         *float64           `json:"score,omitempty"`
	Legend        map[string]string  `json:"legend,omitempty"`
	Probabilities map[string]float64 `json:"probabilities,omitempty"`
	Confidence    *float64           `json:"confidence,omitempty"`
}

func (c *Client) decide(ctx context.Context, request decisionsRequest) (tool.Result, error) {
	var view struct {
		Answers   map[string]answer `json:"answers"`
		Citations []citation        `json:"citations"`
	}
	if err := c.post(ctx, "/v1/decisions", request, &view); err != nil {
		return tool.Result{}, err
	}
	if len(view.Answers) == 0 {
		return tool.Result{}, upstream.ErrUnreadable
	}
	view.Citations = firstCitations(view.Citations, 10)
	text, err := tool.Fit(&view, tool.DropLast(&view.Citations, 0), dropUnlikely(view.Answers))
	return tool.Result{JSON: text, Fee: UnitPrice, Searches: 1}, err
}

// dropUnlikely is the step that keeps only each answer's likeliest options.
func dropUnlikely(answers map[string]answer) tool.Step {
	whole := maps.Clone(answers)
	return tool.Step{Most: maxOptions, Set: func(n int) {
		for name, a := range whole {
			all := a.Probabilities
			likeliest := slices.SortedFunc(maps.Keys(all), func(x, y string) int { return cmp.Or(cmp.Compare(all[y], all[x]), cmp.Compare(x, y)) })
			a.Probabilities = map[string]float64{}
			for _, option := range likeliest[:min(n, len(likeliest))] {
				a.Probabilities[option] = all[option]
			}
			answers[name] = a
		}
	}}
}
