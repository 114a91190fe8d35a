package parse

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

const warpSize = "WARP_SZ"

// constant is the value of an expression. Its kind is Integer, Single or Double.
type constant struct {
	kind     OperandKind
	unsigned bool
	bits     uint64
}

func signed(bits uint64) constant { return constant{kind: Integer, bits: bits} }

func double(x float64) constant { return constant{kind: Double, bits: math.Float64bits(x)} }

func truth(b bool) constant {
	if b {
		return signed(1)
	}
	return signed(0)
}

func (c constant) float() float64 {
	if c.kind == Single {
		return float64(math.Float32frombits(uint32(c.bits)))
	}
	return math.Float64frombits(c.bits)
}

// natural reads a bare number that fits 31 bits.
func (p *parser) natural(what string) int {
	if p.kind != number {
		p.expected(what)
	}
	c := p.literal()
	if c.kind != Integer || c.bits > math.MaxInt32 {
		p.expected(what)
	}
	p.next()
	return int(c.bits)
}

func (p *parser) integer(what string) int64 {
	line := p.line
	c := p.expression()
	if c.kind != Integer {
		p.failAt(line, "%s must be a whole number", what)
	}
	return int64(c.bits)
}

// literal is the value of the token, which is a number.
func (p *parser) literal() constant {
	text := p.text
	c, base := constant{kind: Integer}, 10
	if len(text) > 1 && text[0] == '0' {
		switch text[1] {
		case 'f', 'F':
			return p.hexFloat(Single, 8)
		case 'd', 'D':
			return p.hexFloat(Double, 16)
		case 'x', 'X':
			text, base = text[2:], 16
		case 'b', 'B':
			text, base = text[2:], 2
		default:
			base = 8
		}
	}
	var err error
	if (base == 8 || base == 10) && strings.ContainsAny(text, ".eE") && !strings.Contains(text, "_") {
		var x float64
		x, err = strconv.ParseFloat(text, 64)
		c = double(x)
	} else {
		text, c.unsigned = strings.CutSuffix(text, "U")
		c.bits, err = strconv.ParseUint(text, base, 64)
		c.unsigned = c.unsigned || c.bits > math.MaxInt64
	}
	if err != nil {
		p.fail("%s is not a number that fits 64 bits", p.token)
	}
	return c
}

func (p *parser) hexFloat(kind OperandKind, digits int) constant {
	bits, err := strconv.ParseUint(p.text[2:], 16, 64)
	if err != nil || len(p.text) != 2+digits {
		p.fail("%s is not a number: %s takes %d hexadecimal digits", p.token, p.text[:2], digits)
	}
	return constant{kind: kind, bits: bits}
}

func (p *parser) expression() constant {
	c := p.binary(1)
	if line := p.line; p.accept("?") {
		p.enter()
		yes := p.expression()
		p.expect(":")
		no := p.expression()
		p.leave()
		if c.kind != Integer || (yes.kind == Integer) != (no.kind == Integer) {
			p.failAt(line, "?: takes a whole number, and then two numbers of one kind")
		}
		if c.bits == 0 {
			return no
		}
		return yes
	}
	return c
}

// precedence is C's. It is 0 for what is not a binary operator.
func precedence(operator string) int {
	switch operator {
	case "||":
		return 1
	case "&&":
		return 2
	case "|":
		return 3
	case "^":
		return 4
	case "&":
		return 5
	case "==", "!=":
		return 6
	case "<", ">", "<=", ">=":
		return 7
	case "<<", ">>":
		return 8
	case "+", "-":
		return 9
	case "*", "/", "%":
		return 10
	}
	return 0
}

func (p *parser) binary(lowest int) constant {
	a := p.unary()
	for precedence(p.text) >= lowest {
		operator := p.token
		p.next()
		switch b := p.binary(precedence(operator.text) + 1); {
		case a.kind == Integer && b.kind == Integer:
			a = p.onIntegers(operator, a, b)
		case a.kind != Integer && b.kind != Integer:
			a = p.onFloats(operator, a.float(), b.float())
		default:
			p.failAt(operator.line, "%s has a whole number on one side and a float on the other", operator)
		}
	}
	return a
}

func (p *parser) unary() constant {
	first := p.token
	switch {
	case p.kind == number:
		c := p.literal()
		p.next()
		return c
	case p.kind == dotted && isDigit(p.text[1]):
		// A float such as .5 is scanned as the modifier .2d is.
		start := p.at - len(p.text)
		p.at = p.numberEnd(start + 1)
		p.kind, p.text = number, p.source[start:p.at]
		return p.unary()
	case p.accept(warpSize):
		return signed(32)
	case p.text != "(" && p.text != "+" && p.text != "-" && p.text != "!" && p.text != "~":
		p.expected("a value")
	}
	p.enter()
	defer p.leave()
	p.next()
	operator := first.text
	if operator == "(" {
		if p.text != ".s64" && p.text != ".u64" {
			c := p.expression()
			p.expect(")")
			return c
		}
		operator = p.take()
		p.expect(")")
	}
	c := p.unary()
	switch {
	case operator == "+":
	case operator == "-" && c.kind == Single:
		c.bits ^= 1 << 31
	case operator == "-" && c.kind == Double:
		c.bits ^= 1 << 63
	case c.kind != Integer:
		p.failAt(first.line, "%q takes a whole number", operator)
	case operator == "-":
		c.bits = -c.bits
	case operator == "!":
		c = truth(c.bits == 0)
	case operator == "~":
		c.bits, c.unsigned = ^c.bits, true
	default:
		c.unsigned = operator == ".u64"
	}
	return c
}

func (p *parser) onIntegers(operator token, a, b constant) constant {
	x, y := a.bits, b.bits
	c := constant{kind: Integer, unsigned: a.unsigned || b.unsigned}
	if y == 0 && (operator.text == "/" || operator.text == "%") {
		p.failAt(operator.line, "this constant divides by zero")
	}
	if y >= 64 && (operator.text == "<<" || operator.text == ">>") {
		p.failAt(operator.line, "this constant shifts by %d, which is not from 0 to 63", int64(y))
	}
	switch operator.text {
	case "+":
		c.bits = x + y
	case "-":
		c.bits = x - y
	case "*":
		c.bits = x * y
	case "/":
		c.bits = x / y
		if !c.unsigned {
			c.bits = uint64(int64(x) / int64(y))
		}
	case "%":
		c.bits, c.unsigned = x%y, true
	case "<<":
		c.bits, c.unsigned = x<<y, a.unsigned
	case ">>":
		c.bits, c.unsigned = x>>y, a.unsigned
		if !c.unsigned {
			c.bits = uint64(int64(x) >> y)
		}
	case "&":
		c.bits = x & y
	case "|":
		c.bits = x | y
	case "^":
		c.bits = x ^ y
	case "&&":
		return truth(x != 0 && y != 0)
	case "||":
		return truth(x != 0 || y != 0)
	default:
		if c.unsigned {
			return compare(operator.text, x, y)
		}
		return compare(operator.text, int64(x), int64(y))
	}
	return c
}

func (p *parser) onFloats(operator token, x, y float64) constant {
	switch operator.text {
	case "+":
		return double(x + y)
	case "-":
		return double(x - y)
	case "*":
		return double(x * y)
	case "/":
		return double(x / y)
	case "==", "!=", "<", ">", "<=", ">=":
	default:
		p.failAt(operator.line, "%s takes whole numbers", operator)
	}
	return compare(operator.text, x, y)
}

func compare[T cmp.Ordered](operator string, x, y T) constant {
	switch operator {
	case "==":
		return truth(x == y)
	case "!=":
		return truth(x != y)
	case "<":
		return truth(x < y)
	case ">":
		return truth(x > y)
	case "<=":
		return truth(x <= y)
	}
	return truth(x >= y)
}
