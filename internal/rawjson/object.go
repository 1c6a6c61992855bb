package rawjson

import "slices"

// Member is one name and value of an object.
type Member struct {
	Name  string
	Value Value

	elements []Value       // of an array that Parse has read
	lead     string        // the name, colon and white space, as they were written
	write    func(*Buffer) // stands in for a Value that would be costly to copy twice
}

// Object is an object's members in order, for changing a few and keeping the rest.
type Object []Member

// Object splits an object into its members. It is nil for anything else.
func (v Value) Object() Object {
	members, _ := split(string(v), false)
	return members
}

// split reads the one object in s. It is not ok if s is anything else.
// With arrays it keeps the elements of each array too, which saves a later pass over them.
func split(s string, arrays bool) (members Object, ok bool) {
	if s = trimSpace(s); s == "" || s[0] != '{' {
		return nil, false
	}
	members = make(Object, 0, 8)
	if rest := trimSpace(s[1:]); rest != "" && rest[0] == '}' {
		return members, trimSpace(rest[1:]) == ""
	}
	for {
		name, rest := nextName(s[1:])
		m := Member{Name: name, lead: s[1 : len(s)-len(rest)]}
		if arrays && Value(rest).IsArray() {
			m.Value, m.elements, s = nextArray(rest)
		} else {
			m.Value, s = Next(rest)
		}
		if m.Value == "" || s == "" || s[0] != ',' && s[0] != '}' {
			return nil, false
		}
		members = append(members, m)
		if s[0] == '}' {
			return members, trimSpace(s[1:]) == ""
		}
	}
}

// nextArray is [Next] for an array, and also gives its elements.
func nextArray(s string) (array Value, elements []Value, rest string) {
	var room [64]Value
	found := room[:0]
	for rest = s; ; {
		var element Value
		if element, rest = Next(rest[1:]); element != "" {
			found = append(found, element)
		}
		switch {
		case rest == "" || element == "" && (len(found) > 0 || rest[0] != ']'):
			return "", nil, s
		case rest[0] == ']':
			return Value(s[:len(s)-len(rest)+1]), append(elements, found...), trimSpace(rest[1:])
		case rest[0] != ',':
			return "", nil, s
		}
	}
}

// List gives the elements of the array of that name, in an object from [Parse].
func (o Object) List(name string) []Value {
	for i := range o {
		if o[i].Name == name {
			return o[i].elements
		}
	}
	return nil
}

// Get gives the member of that name.
func (o Object) Get(name string) Value {
	for i := range o {
		if o[i].Name == name {
			return o[i].Value
		}
	}
	return ""
}

// Set replaces a member in its place, or adds it last. An empty value removes it.
func (o *Object) Set(name string, value Value) {
	if value == "" {
		o.Delete(name)
		return
	}
	m := o.slot(name)
	m.Value, m.write = value, nil
}

// SetFunc is like Set, for a value that write appends when the object is written.
func (o *Object) SetFunc(name string, write func(*Buffer)) {
	m := o.slot(name)
	m.Value, m.write = "", write
}

func (o *Object) slot(name string) *Member {
	for i := range *o {
		if (*o)[i].Name == name {
			rest := (*o)[i+1:]
			rest.Delete(name)
			*o = (*o)[:i+1+len(rest)]
			return &(*o)[i]
		}
	}
	*o = append(*o, Member{Name: name})
	return &(*o)[len(*o)-1]
}

// Delete removes the members of that name, and reports whether there were any.
func (o *Object) Delete(name string) bool {
	before := len(*o)
	*o = slices.DeleteFunc(*o, func(m Member) bool { return m.Name == name })
	return len(*o) < before
}

// Repeats reports whether an object has a name twice, so that two readers might disagree on its value.
func (v Value) Repeats(name string) bool {
	count := 0
	for key := range v.Members() {
		if key == name {
			count++
		}
	}
	return count > 1
}

// Size is about how long the object is when written.
func (o Object) Size() int {
	size := 2
	for i := range o {
		size += max(len(o[i].lead), len(o[i].Name)+3) + len(o[i].Value) + 1
	}
	return size
}

// Value writes the object.
func (o Object) Value() Value { return NewBuffer(o.Size()).Object(o).Value() }

// With gives an object with one member set, as [Object.Set] does it.
func (v Value) With(name string, value Value) Value {
	members := v.Object()
	members.Set(name, value)
	return members.Value()
}
