package elements

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// maxFormulaBytes bounds a formula, and maxFormulaSQLBytes what it becomes with other formulas put in.
const (
	maxFormulaBytes    = 2000
	maxFormulaSQLBytes = 100_000
)

var (
	formulaText   = regexp.MustCompile(`^[\w\s.,()*/+-]*$`)
	formulaWord   = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	formulaNumber = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)$`)
	errNotFormula = errors.New("is not arithmetic: use elements, numbers, + - * /, parentheses, round, abs, coalesce, least and greatest")
)

// FormulaSQL translates a formula, asking input for the SQL of each element that it names.
// Only what is listed here gets through, so a formula can read and call nothing else.
func FormulaSQL(formula string, input func(name string) (string, error)) (string, error) {
	if len(formula) > maxFormulaBytes {
		return "", fmt.Errorf("is longer than %d characters", maxFormulaBytes)
	}
	if !formulaText.MatchString(formula) || strings.Contains(formula, "//") || strings.Contains(formula, "/*") {
		return "", errNotFormula
	}
	// Go's grammar for arithmetic is the usual one. The underscore keeps a name such as "case" from being its keyword.
	tree, err := parser.ParseExpr(formulaWord.ReplaceAllString(strings.Join(strings.Fields(formula), " "), "_$0"))
	if err != nil {
		return "", errNotFormula
	}
	return translator(input).sql(tree)
}

type translator func(name string) (string, error)

func (t translator) sql(node ast.Expr) (string, error) {
	switch node := node.(type) {
	case *ast.Ident:
		return t(strings.TrimPrefix(node.Name, "_"))
	case *ast.BasicLit:
		if formulaNumber.MatchString(node.Value) {
			return node.Value + "::numeric", nil
		}
	case *ast.ParenExpr:
		return t.sql(node.X)
	case *ast.UnaryExpr:
		if node.Op == token.SUB {
			return t.join("(- ", "", ")", node.X)
		}
	case *ast.BinaryExpr:
		switch node.Op {
		case token.ADD, token.SUB, token.MUL:
			return t.join("(", " "+node.Op.String()+" ", ")", node.X, node.Y)
		case token.QUO:
			return t.join("(", " / nullif(", ", 0))", node.X, node.Y)
		}
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok && !node.Ellipsis.IsValid() {
			return t.call(strings.ToLower(strings.TrimPrefix(name.Name, "_")), node.Args)
		}
	}
	return "", errNotFormula
}

func (t translator) call(name string, arguments []ast.Expr) (string, error) {
	switch count := len(arguments); {
	case name == "round" && count == 2:
		return t.join("round(", ", ", "::integer)", arguments...)
	case (name == "round" || name == "abs") && count == 1, name == "coalesce" && count > 1:
		return t.join(name+"(", ", ", ")", arguments...)
	case (name == "least" || name == "greatest") && count > 1:
		// Postgres's own would pass over a blank.
		list, err := t.join("", ", ", "", arguments...)
		return fmt.Sprintf("(CASE WHEN num_nulls(%s) = 0 THEN %s(%[1]s) END)", list, name), err
	}
	return "", errNotFormula
}

func (t translator) join(before, between, after string, nodes ...ast.Expr) (string, error) {
	parts := make([]string, len(nodes))
	size := 0
	for i, node := range nodes {
		var err error
		parts[i], err = t.sql(node)
		if err != nil {
			return "", err
		}
		size += len(parts[i])
		if size > maxFormulaSQLBytes {
			return "", errors.New("is too long, once the formulas that it names are put in")
		}
	}
	return before + strings.Join(parts, between) + after, nil
}

// FormulaInputs lists the elements that a formula names, each once.
func FormulaInputs(formula string) (names []string, err error) {
	_, err = FormulaSQL(formula, func(name string) (string, error) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return name, nil
	})
	return names, err
}
