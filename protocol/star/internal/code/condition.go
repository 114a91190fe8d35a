package code

import (
	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/protocol/star/internal/source"
)

// A reference or a function is a fair condition in a variable that might have held None. This file finds the places
// where it cannot be, and is a slip for a load or a call.

// conditionTo evaluates e into a register, for its truth.
func (c *compiler) conditionTo(to Operand, e syntax.Expr) {
	defer c.release(c.next)
	if index, ok := unparen(e).(*syntax.IndexExpr); ok {
		container := c.expr(index.X)
		c.emitAt(index.Lbrack, Condition, 0, container, 0)
		c.emitAt(index.Lbrack, Index, to, container, c.expr(index.Y))
		return
	}
	c.exprTo(to, e)
	if c.unit.hasOneType(e) {
		c.emitAt(syntax.Start(e), Condition, 0, to, 0)
	}
}

// condition evaluates e for its truth, and returns where its value is.
func (c *compiler) condition(e syntax.Expr) Operand {
	if _, indexes := unparen(e).(*syntax.IndexExpr); !indexes && !c.unit.hasOneType(e) {
		return c.expr(e)
	}
	result := c.temporary()
	c.conditionTo(result, e)
	return result
}

// hasOneType reports whether e, if it is ever a reference or a function, is always one.
func (u *unitCompiler) hasOneType(e syntax.Expr) bool {
	switch e := unparen(e).(type) {
	case *syntax.LambdaExpr:
		return true
	case *syntax.CallExpr:
		method, ok := e.Fn.(*syntax.DotExpr)
		return ok && method.Name.Name == "on"
	case *syntax.Ident:
		b := binding(e)
		return u.declared[b] || b.Scope == resolve.Predeclared && e.Name != "True" && e.Name != "False"
	}
	return false
}

// checkSpin guards a loop whose whole condition is a variable that its body leaves alone.
func (c *compiler) checkSpin(s *syntax.WhileStmt) {
	defer c.release(c.next)
	condition := unparen(s.Cond)
	if not, ok := condition.(*syntax.UnaryExpr); ok && not.Op == syntax.NOT {
		condition = unparen(not.X)
	}
	if id, ok := condition.(*syntax.Ident); ok && assignments(s.Body)[binding(id)] == 0 {
		c.emitAt(id.NamePos, Condition, 0, c.expr(id), 0)
	}
}

// declarations returns the globals that only a def, or a call of buffer, flags or tensor, assigns to.
func declarations(topLevel []syntax.Stmt) map[*resolve.Binding]bool {
	counts, declared := assignments(topLevel), map[*resolve.Binding]bool{}
	for _, stmt := range topLevel {
		var name *syntax.Ident
		switch s := stmt.(type) {
		case *syntax.DefStmt:
			name = s.Name
		case *syntax.AssignStmt:
			if declaresArray(s.RHS) {
				name, _ = s.LHS.(*syntax.Ident)
			}
		}
		if name != nil && counts[binding(name)] == 1 {
			declared[binding(name)] = true
		}
	}
	return declared
}

func declaresArray(e syntax.Expr) bool {
	call, ok := e.(*syntax.CallExpr)
	if !ok {
		return false
	}
	callee, ok := call.Fn.(*syntax.Ident)
	return ok && binding(callee).Scope == resolve.Predeclared && (callee.Name == "buffer" || callee.Name == "flags" || callee.Name == "tensor")
}

// assignments counts the statements that may assign to each variable.
func assignments(stmts []syntax.Stmt) map[*resolve.Binding]int {
	counts := map[*resolve.Binding]int{}
	for _, stmt := range stmts {
		syntax.Walk(stmt, func(n syntax.Node) bool {
			source.ForEachTarget(n, func(target syntax.Expr) {
				if id, ok := target.(*syntax.Ident); ok {
					counts[binding(id)]++
				}
			})
			return true
		})
	}
	return counts
}
