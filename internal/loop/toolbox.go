package loop

import (
	"slices"
	"strconv"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/tool"
)

// Toolbox is the server tools of one request, and how much each has been used.
// The nil Toolbox has none.
type Toolbox struct {
	tools     []*counted
	functions map[string]function
	forbidden bool // by tool_choice "none", which some providers ignore
	ownTools  bool // the client has tools of its own
}

type counted struct {
	*tool.Use
	asked  int // calls by the model, whatever came of them
	billed int64
}

type function struct {
	*tool.Function
	tool *counted
}

// Offer adds the tools to a request whose conversation is decoded, and turns
// their earlier calls in it back into the model's own. With no tools, it only
// takes those calls out.
func Offer(req *llm.Request, uses []*tool.Use) (*Toolbox, *llm.Error) {
	var box *Toolbox
	if len(uses) > 0 {
		box = newToolbox(uses)
		if err := box.checkNames(req); err != nil {
			return nil, err
		}
		box.forbidden = req.Choice.Mode == llm.None
		// Earlier turns may have been written without these tools.
		req.Rewrote = req.Rewrote || req.HasReasoning()
		req.Looping, req.Retooled, req.Tools = true, true, slices.Clip(req.Tools)
		for _, use := range uses {
			for _, f := range use.Functions {
				req.Tools = append(req.Tools, llm.Tool{Name: f.Name, Description: rawjson.Escape(f.Description), Schema: rawjson.Value(f.Schema)})
			}
		}
	}
	restoreHistory(req, box)
	return box, box.resolveChoice(req)
}

func newToolbox(uses []*tool.Use) *Toolbox {
	box := &Toolbox{functions: map[string]function{}}
	for _, use := range uses {
		t := &counted{Use: use}
		box.tools = append(box.tools, t)
		for i := range use.Functions {
			box.functions[use.Functions[i].Name] = function{&use.Functions[i], t}
		}
	}
	return box
}

func (b *Toolbox) checkNames(req *llm.Request) (err *llm.Error) {
	req.ClientTools(func(namespace string, own *llm.Tool) {
		b.ownTools = true
		f, clashes := b.lookup(namespace, own.Name)
		if !clashes || err != nil {
			return
		}
		field := "input"
		if i := own.Index; namespace == "" && slices.ContainsFunc(req.Tools, func(t llm.Tool) bool { return t.Raw == own.Raw }) {
			field = "tools[" + strconv.Itoa(i) + "].name"
			if req.Protocol == llm.Chat {
				field = "tools[" + strconv.Itoa(i) + "].function.name"
			}
		} else if len(req.ItemTools) == 0 {
			field = "tools"
		}
		err = llm.Invalid(field, "%s: a tool of your own is named %s, which is the name that the model calls %s by. Rename your tool.",
			field, own.Name, f.tool.Type)
	})
	return err
}

// resolveChoice turns a tool_choice that names a server tool's type into one that names its function.
func (b *Toolbox) resolveChoice(req *llm.Request) *llm.Error {
	choice := req.Choice
	if b != nil && choice.ByType {
		for _, t := range b.tools {
			switch {
			case t.Type != choice.Name:
			case len(t.Functions) == 1:
				req.Choice = llm.Choice{Mode: llm.Named, Name: t.Functions[0].Name}
			default:
				req.Choice = llm.Choice{Mode: llm.Required}
			}
		}
	}
	if req.Choice.ByType && llm.IsServerType(choice.Name) {
		return llm.Invalid("tool_choice", "tool_choice names the server tool %.80s, which this request has not turned on. "+
			"Add it to tools or to x-tm-tools.", choice.Name)
	}
	return nil
}

func (b *Toolbox) lookup(namespace, name string) (function, bool) {
	if b == nil || namespace != "" && namespace != adapt.DefaultNamespace {
		return function{}, false
	}
	f, ok := b.functions[name]
	return f, ok
}

// runs reports whether a part is a call of one of the tools.
func (b *Toolbox) runs(p *llm.Part) bool {
	_, ours := b.lookup(p.More().Namespace, p.Name)
	return ours && p.Kind == llm.Call
}

// turns gives how many turns the request may take.
func (b *Toolbox) turns() int {
	turns := 1
	if b != nil {
		for _, t := range b.tools {
			turns += t.MaxUses
		}
	}
	return turns
}

// offerAgain sets the tools of the next turn. Once all are spent, the model
// gets only the client's, or else is told to call none.
func (b *Toolbox) offerAgain(req *llm.Request, lastTurn bool) {
	req.LaterChoice = llm.Auto
	if !lastTurn && !b.forbidden && slices.ContainsFunc(b.tools, func(t *counted) bool { return t.asked < t.MaxUses }) {
		return
	}
	if b.ownTools && !b.forbidden {
		req.Tools = slices.DeleteFunc(req.Tools, func(t llm.Tool) bool { return t.Raw == "" })
		req.Rewrote = true
	} else {
		req.LaterChoice = llm.None
	}
}

// Counts gives the billed calls of each tool.
func (b *Toolbox) Counts() (counts []llm.Count) {
	if b != nil {
		for _, t := range b.tools {
			counts = append(counts, llm.Count{Name: t.Name, Calls: t.billed})
		}
	}
	return counts
}
