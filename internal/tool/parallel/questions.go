package parallel

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/tool"
)

const (
	maxOptions = 255
	maxLevels  = 10

	// Parallel allows 5,000 characters as it renders a question, in a form that it does not publish.
	maxQuestion = 4900
)

var questionName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

type question struct {
	Type         string `json:"type"`
	Instructions string `json:"instructions"`
	Criteria     any    `json:"criteria,omitempty"` // ordered[string], or a score's []string
}

// ordered is a JSON object that keeps the model's order, and its repeated keys.
type ordered[T any] []member[T]

type member[T any] struct {
	key   string
	value T
}

func (o ordered[T]) keys() []string {
	keys := make([]string, len(o))
	for i, m := range o {
		keys[i] = m.key
	}
	return keys
}

func (o ordered[T]) has(key string) bool {
	return slices.ContainsFunc(o, func(m member[T]) bool { return m.key == key })
}

func (o ordered[T]) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = tool.Encode(m.key) + ":" + tool.Encode(m.value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// readQuestions takes the list that the schema describes, or Parallel's own form,
// an object keyed by name, which a model may know from elsewhere.
func readQuestions(args *tool.Arguments, limit int) ordered[question] {
	var questions ordered[question]
	all := args.Value("questions")
	if all.Type == gjson.JSON {
		for key, value := range all.ForEach {
			if len(questions) == limit {
				args.Fail("there are too many questions: ask at most %d in one call", limit)
				break
			}
			name := key.Str
			if all.IsArray() {
				name = value.Get("name").Str
			}
			q, err := readQuestion(name, value)
			switch {
			case !questionName.MatchString(name):
				args.Fail("the question name %.128q is not valid: use 1 to 128 letters, digits, _ and -", name)
			case questions.has(name):
				args.Fail("the question name %q is repeated: give each question its own", name)
			case err != nil:
				args.Fail("question %q: %v", name, err)
			}
			questions = append(questions, member[question]{tool.Cut(name, 128), q})
		}
	}
	if len(questions) == 0 {
		args.Fail("questions is required: give a list of 1 to %d, each with a name, a type and instructions", limit)
	}
	return questions
}

func readQuestion(name string, value gjson.Result) (question, error) {
	q := question{Type: value.Get("type").Str, Instructions: strings.TrimSpace(value.Get("instructions").Str)}
	if q.Instructions == "" {
		return q, errors.New("instructions is required: write the question there")
	}
	given := value.Get("criteria")
	criteria, err := readCriteria(given)
	if err != nil {
		return q, err
	}
	switch n := len(criteria); q.Type {
	case "noul":
		if n == 2 && given.IsObject() && criteria.has("true") && criteria.has("false") {
			q.Criteria = criteria
		} else if n > 0 {
			return q, errors.New(`a noul takes no criteria, or an object that describes both "true" and "false"`)
		}
	case "choice":
		if n < 2 {
			return q, fmt.Errorf("a choice needs 2 to %d options in criteria", maxOptions)
		}
		q.Criteria = criteria
	case "score":
		if n < 2 || n > maxLevels || !given.IsArray() {
			return q, fmt.Errorf("a score needs a list of 2 to %d levels in criteria, lowest first", maxLevels)
		}
		q.Criteria = criteria.keys()
	default:
		return q, errors.New(`type must be "noul", "choice" or "score"`)
	}
	size := utf8.RuneCountInString(name + q.Instructions)
	if q.Criteria != nil {
		size += utf8.RuneCountInString(tool.Encode(q.Criteria))
	}
	if size > maxQuestion {
		return q, fmt.Errorf("it is too long: it comes to %d characters with its criteria, and the limit is %d", size, maxQuestion)
	}
	return q, nil
}

// readCriteria takes options with their descriptions, or a list of options that describe themselves.
func readCriteria(given gjson.Result) (criteria ordered[string], err error) {
	if given.Type == gjson.Null {
		return nil, nil
	}
	for key, value := range given.ForEach {
		option := value.Str
		if given.IsObject() {
			option = key.Str
		}
		switch {
		case given.Type != gjson.JSON || value.Type != gjson.String || strings.TrimSpace(option) == "":
			return nil, errors.New("criteria must be a list of strings, none of them empty")
		case len(criteria) == maxOptions:
			return nil, fmt.Errorf("it has too many options: give at most %d", maxOptions)
		case criteria.has(option):
			return nil, fmt.Errorf("criteria repeats %.128q", option)
		}
		criteria = append(criteria, member[string]{option, value.Str})
	}
	return criteria, nil
}
