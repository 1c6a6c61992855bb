package parallel

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

const (
	// researchBudget keeps a request's calls, run one after another, within its own time limit.
	researchBudget = 100 * time.Second

	researchDescription = "Have Parallel research one question on the web and write a cited answer. It is slower and dearer " +
		"than a search, so keep it for a question that needs several sources, and ask everything at once."
	researchSchemaStart = `{"type":"object","properties":{"question":{"type":"string","description":` +
		`"The complete question, with all the context it needs: the researcher sees nothing else."},"effort":{"type":"string",`
	researchSchemaEnd = `}},"required":["question"]}`
)

// effort is a tier of research.
type effort struct {
	name    string
	price   money.Nanos
	timeout time.Duration
	schema  string // when this is the highest tier allowed
}

var (
	low = effort{"low", 10 * UnitPrice, 30 * time.Second,
		researchSchemaStart + `"enum":["low"]` + researchSchemaEnd}
	medium = effort{"medium", 50 * UnitPrice, 50 * time.Second,
		researchSchemaStart + `"enum":["low","medium"],"description":"low, the default, suits most questions; medium digs deeper."` + researchSchemaEnd}
)

func (c *Client) research() *tool.Tool {
	return &tool.Tool{
		Info: tool.Info{
			Type:        "parallel:research",
			Description: "Parallel researches one question and returns a cited answer",
			Price:       "$0.01 a call (low), $0.05 (medium)",
			Params: []tool.Param{
				tool.MaxUses(3, 1),
				tool.OneOf("max_effort", "The most effort that the model may ask for; medium allows 2 calls at most", "medium", "low", "medium"),
			},
		},
		Sample: `{"question":"What is the capital of France?"}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			most := medium
			if params.Choice("max_effort") == low.name {
				most = low
			}
			if allowed := int(researchBudget / most.timeout); params.Whole("max_uses") > allowed {
				return nil, tool.BadParam("max_uses", `can be at most %d when max_effort is %q, since each call may take %.0f seconds of a budget of %.0f;`+
					` lower it, or set max_effort to "low"`, allowed, most.name, most.timeout.Seconds(), researchBudget.Seconds())
			}
			plan := func(arguments string) (tool.Plan, error) { return c.planResearch(arguments, most) }
			return []tool.Function{{Name: "parallel_research", Description: researchDescription, Schema: most.schema, Plan: plan}}, nil
		},
	}
}

func (c *Client) planResearch(arguments string, most effort) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	question, asked := args.Text("question", 20000), low
	switch strings.ToLower(args.OptionalText("effort", 20)) {
	case "", "low":
	case "medium", "high":
		asked = most
	default:
		args.Fail(`effort must be "low" or "medium", or left out`)
	}
	return tool.Plan{
		Action:   `{"type":"research","question":` + tool.Encode(question) + `,"effort":"` + asked.name + `"}`,
		Subject:  question,
		Attempts: c.attempt(asked.price, asked.timeout, func(ctx context.Context) (tool.Result, error) { return c.investigate(ctx, question, asked) }),
	}, args.Err()
}

type reasoning struct {
	Effort string `json:"effort"`
}

type researchReply struct {
	Status    string    `json:"status"`
	Reasoning reasoning `json:"reasoning"`
	Output    []struct {
		Type    string `json:"type"`
		Phase   string `json:"phase"`
		Content []struct {
			Type        string `json:"type"`
			Text        string `json:"text"`
			Annotations []struct {
				Type string `json:"type"`
				citation
			} `json:"annotations"`
		} `json:"content"`
	} `json:"output"`
}

func (c *Client) investigate(ctx context.Context, question string, asked effort) (tool.Result, error) {
	var reply researchReply
	err := c.Do(ctx, upstream.Request{
		Path:   "/v1/responses",
		Header: http.Header{"Authorization": {"Bearer " + c.APIKey}, "X-Api-Key": {c.APIKey}}, // Parallel documents each
		Body: struct {
			Model     string    `json:"model"`
			Input     string    `json:"input"`
			Reasoning reasoning `json:"reasoning"`
		}{"parallel", question, reasoning{asked.name}},
	}, &reply)
	if err != nil {
		return tool.Result{}, err
	}
	answer, citations := reply.answer()
	if reply.Status != "completed" || strings.TrimSpace(answer) == "" {
		return tool.Result{}, errors.New("the research did not end in an answer")
	}
	// Parallel seldom says what effort it ran at, and never gets more than was held.
	ran := asked
	if reply.Reasoning.Effort == low.name {
		ran = low
	}
	view := struct {
		Answer    string     `json:"answer"`
		Citations []citation `json:"citations"`
		Effort    string     `json:"effort"`
	}{answer, firstCitations(citations, 20), ran.name}
	// An answer is worth little without its sources, so a long one gives way first.
	text, err := tool.Fit(&view, tool.Shorten(&view.Answer, 3000), tool.DropLast(&view.Citations, 0))
	return tool.Result{JSON: text, Fee: ran.price, Searches: 1}, err
}

func (r researchReply) answer() (string, []citation) {
	var text strings.Builder
	var citations []citation
	for _, item := range r.Output {
		if item.Type != "message" || item.Phase == "commentary" {
			continue
		}
		for _, part := range item.Content {
			if part.Type != "output_text" {
				continue
			}
			text.WriteString(part.Text)
			for _, note := range part.Annotations {
				if note.Type == "url_citation" {
					citations = append(citations, note.citation)
				}
			}
		}
	}
	return text.String(), citations
}
