package reference

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"strconv"
	"strings"
)

// parse calls visit with each Go file under the directories, tests aside.
func parse(repository fs.FS, dirs []string, visit func(path string, file *ast.File) error) error {
	for _, dir := range dirs {
		err := fs.WalkDir(repository, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(repository, path)
			if err != nil {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			return visit(path, file)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// literal returns the value of a string literal, and "" for anything else.
func literal(expr ast.Expr) string {
	if basic, ok := expr.(*ast.BasicLit); ok && basic.Kind == token.STRING {
		text, _ := strconv.Unquote(basic.Value) // The parser has accepted it.
		return text
	}
	return ""
}

// name returns an identifier, or the last part of a selector.
func name(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	}
	return ""
}

// bindings holds the expression that each variable was last given.
type bindings map[string]ast.Expr

func (b bindings) resolve(expr ast.Expr) ast.Expr {
	if ident, ok := expr.(*ast.Ident); ok && b[ident.Name] != nil {
		return b[ident.Name]
	}
	return expr
}

// elements returns those of a composite literal.
func (b bindings) elements(expr ast.Expr) []ast.Expr {
	if composite, ok := b.resolve(expr).(*ast.CompositeLit); ok {
		return composite.Elts
	}
	return nil
}

// fields returns those of a struct or map literal.
func (b bindings) fields(expr ast.Expr) map[string]ast.Expr {
	fields := map[string]ast.Expr{}
	for _, element := range b.elements(expr) {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			fields[name(pair.Key)+literal(pair.Key)] = b.resolve(pair.Value)
		}
	}
	return fields
}

// calls visits each call under node. It enters a local function once for each
// call of it, with the parameters bound.
func (b bindings) calls(node ast.Node, visit func(*ast.CallExpr)) {
	ast.Inspect(node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.AssignStmt:
			return b.assign(node)
		case *ast.CallExpr:
			if local, ok := b.resolve(node.Fun).(*ast.FuncLit); ok && local != node.Fun {
				b.bind(local.Type.Params, node.Args)
				b.calls(local.Body, visit)
			}
			visit(node)
		}
		return true
	})
}

// assign reports whether the statement is to be entered, which the definition of a function is not.
func (b bindings) assign(statement *ast.AssignStmt) bool {
	if statement.Tok != token.DEFINE || len(statement.Lhs) != len(statement.Rhs) {
		return true
	}
	for i, variable := range statement.Lhs {
		b[name(variable)] = statement.Rhs[i]
	}
	_, isFunction := statement.Rhs[0].(*ast.FuncLit)
	return !isFunction
}

func (b bindings) bind(parameters *ast.FieldList, arguments []ast.Expr) {
	for _, field := range parameters.List {
		for _, parameter := range field.Names {
			if len(arguments) > 0 {
				b[parameter.Name], arguments = b.resolve(arguments[0]), arguments[1:]
			}
		}
	}
}
