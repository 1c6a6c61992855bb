package rawjson

import "slices"

// Member is one name and value of an object.
type Member struct {
	Name  string
	Value Value

	lead  string        // the name, colon and white space, as they were written
	write func(*Buffer) // stands in for a Value that would be costly to copy twice
}

// Object is an object's members in order, for changing a few and keeping the rest.
type Object []Member

// Object splits an object into its members. It is nil for anything else.
func (v Value) Object() Object {
	members, _ := split(string(v))
	return members
}

// split reads the one object in s. It is not ok if s is anything else.
func split(s string) (members Object, ok bool) {
	if s = trimSpace(s); s == "" || s[0] != '{' {
		return nil, false
	}
	members = make(Object, 0, 8)
	if rest := trimSpace(s[1:]); rest != "" && rest[0] == '}' {
		return members, trimSpace(rest[1:]) == ""
	}
	for {
		var m Member
		if m, s = nextMember(s[1:]); m.Value == "" || s == "" || s[0] != ',' && s[0] != '}' {
			return nil, false
		}
		members = append(members, m)
		if s[0] == '}' {
			return members, trimSpace(s[1:]) == ""
		}
	}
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
