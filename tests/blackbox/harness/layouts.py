"""Random programs, and random ways to lay out the same tokens."""

import random
import re

# Statements of a kernel, with the directives that they need. A space is a place for any gap or
# none, "~" is a gap that must stay, "^" a place where there must be none, and "@" is a space.
PLAIN = [
    ("", "o [ 0 ] += 3 - - 2 + + 1 ;"),
    ("", "for ( int i = 0 ; i < 3 ; i ++ ) o [ 1 ] += i ;"),
    ("", "do { o [ 1 ] ++ ; } while ( 0 ) ;"),
    ("", 'o [ 2 ] += sizeof "a@//@b@/*@c" + \'"\' ;'),
    ("", "o [ 3 ] += 0xe~+ ( int ) 1.e+1f ;"),
    ("# define TWICE^( x ) ( ( x ) * 2 )", "o [ 0 ] += TWICE ( A ) ;"),
    ("# define ONE~( 1 )", "o [ 1 ] += ONE ;"),
    ("# define JOIN^( a , b ) a ## b", "o [ 2 ] += JOIN ( 1 , 2 ) ;"),
    ("# if defined ( A ) && A > 1\n# define C~5\n# else\n# define C~6\n# endif", "o [ 3 ] += C ;"),
    ("# pragma OPENCL EXTENSION all : disable", "o [ 0 ] += __COUNTER__ ;"),
]
# With each of these, some layouts give another result, log or answer.
TRICKY = [
    ("", "o [ 0 ] += __LINE__ ;"),
    ("", "o [ 0 ] += __builtin_LINE ( ) ;"),
    ("", "o [ 0 ] += __builtin_COLUMN ( ) ;"),
    ("# define GLUE^( a , b ) a ## b", "o [ 0 ] += GLUE ( __LI , NE__ ) ;"),
    ("# define GLUE^( a , b ) a ## b", "o [ 0 ] += GLUE ( _ , _LINE__ ) ;"),
    ("# define GLUE^( a , b ) a ## b", "GLUE^(^i^,^f^)^(^o^[^2^]^) ;"),
    ("# define WITH^( c , b ) if ( c ) b", "WITH ( o [ 2 ] , ) ;"),
    ("# define SAME^( x ) x", "SAME ( if ( o [ 2 ] ) ) ;"),
    ("# define OPEN~if (", "OPEN~o [ 2 ] ) ;"),
    ("", "o [ 0 ] += HERE ;"),
    ("# define TEXT^( x ) # x", "o [ 1 ] += sizeof TEXT ( a + b ) ;"),
    ("# define QUOTE^( x ) %: x", "o [ 1 ] += sizeof QUOTE ( a + b ) ;"),
    ("", "o [ 1 ] == 1 ;"),
    ("# warning look", ""),
    ("", "if ( o [ 2 ] ) ;"),
    ("", "for ( ; o [ 2 ] < 0 ; ) ; { o [ 2 ] ++ ; }"),
    ("", "{ o [ 2 ] ++ ; } while ( o [ 2 ] < 0 ) ; { o [ 2 ] ++ ; }"),
    ("# define WHEN^( x ) if ( x )", "WHEN ( o [ 2 ] ) ;"),
    ("# define IF_SET^( body ) if ( o [ 2 ] ) body", "IF_SET ( ; )"),
    ("", "o [ 3 ] = - 1 ;"),
    ("# define SUM~1 + 2\n# define SUM~1 + 2", ""),
    ("# define GIVEN~1 + 2", ""),
    ("# define NULL~( ( void * ) 0 )", ""),
    ("# define CALL ( x )", "{ int x = 1 ; o [ 3 ] += sizeof ( x ) ; }\n# undef CALL"),
    ('# pragma clang diagnostic warning "-Wall"', "if ( o [ 0 ] ) o [ 1 ] ++ ; o [ 2 ] ++ ;"),
    ("void~unused ( global struct { int a ; } * p ) { }", ""),
]
COMMENTS = ["/**/", "/* 2026 */", '/* it\'s "é" // */', "/* #include <x.h>\n__LINE__ __FILE__ */"]
ODD_GAPS = ["/* /* */", "/* *\\\n/", "\\ \n", "\\\n", "/* ??/\n */", "\f"]
_JOINS = re.compile(r"\w\w|\w[.'\"]|\+\+|--|[-+*/=<>&|!]=|##|/[*/]|\*/")


def _gap(rng: random.Random, in_directive: bool, is_odd: bool) -> str:
    choices = [" ", " ", "\t ", rng.choice(COMMENTS), " \\\n" if in_directive else "\n  "]
    choices += [] if in_directive else ["// note\n", "\r\n\r\n"]
    return " " + rng.choice(ODD_GAPS) if is_odd and rng.random() < 0.05 else rng.choice(choices)


def lay_out(text: str, rng: random.Random, is_odd: bool = False) -> str:
    """With odd gaps too, if `is_odd`: those of which a compiler may warn."""
    laid = rng.choice(["", "// (c) 2027\n", "\n\n"])
    for line in filter(None, text.split("\n")):
        last = ""
        for place, token in re.findall(r"([ ~^]?)([^ ~^]+)", line):
            must_part = place == "~" or _JOINS.fullmatch(last[-1:] + token[0])
            if token == ";" and not is_odd:  # As any formatter has it.
                laid += rng.choice(["", " "])
            elif must_part or (place == " " and rng.random() < 0.6):
                laid += _gap(rng, line.startswith("#"), is_odd)
            laid, last = laid + token.replace("@", " "), token
        laid += rng.choice(["\n", "\r\n", " // end\n", "\n\n"])
    return laid


def lay_out_options(definitions: list[str], others: list[str], rng: random.Random) -> str:
    words = rng.sample(definitions, len(definitions)) + rng.sample(definitions, rng.randrange(2))
    words = [rng.choice(["-D", "-D "]) + word for word in words]
    at = rng.randrange(len(words) + 1)
    return "".join(word + " " * rng.randint(1, 2) for word in [*words[:at], *others, *words[at:]])


def variants(
    number: int, parts: list[tuple[str, str]], rng: random.Random, count: int
) -> list[dict]:
    """One program for apps/layouts.py, in so many layouts."""
    header = "\n".join(head for head, _ in parts)
    body = "\n".join(statement for _, statement in parts)
    source = f'# include "h{number}.h"\nkernel void k ( global int * o ) {{\n{body}\n}}'
    definitions = ["A=2", "BB", "GIVEN=1+2", f"N={number}"] + ["HERE=__LINE__"] * ("HERE" in body)
    others = ["-I ./", *rng.choice([[], [], ["-cl-kernel-arg-info"], ["-w"], ["-Werror"]])]
    is_odd, link = parts[-1] in TRICKY and rng.random() < 0.5, rng.random() < 0.15
    return [
        {
            "source": lay_out(source, rng, is_odd and each > 0),
            "files": {f"h{number}.h": lay_out(header, rng, is_odd and each > 0)},
            "options": lay_out_options(definitions, others, rng),
            "link": link,
        }
        for each in range(count)
    ]
