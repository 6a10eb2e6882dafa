import unittest

from scripts.derive import formula as f

WIDTH, HEADS = f.Formula("field", "width"), f.Formula("field", "heads")
WIDE = f.binary(">", WIDTH, 8)


class FormulaTest(unittest.TestCase):
    def test_equal_formulas_are_one_object_unless_their_types_differ(self):
        self.assertIs(f.binary("+", WIDTH, 1), f.binary("+", WIDTH, 1))
        self.assertIsNot(f.binary("+", WIDTH, 1), f.binary("+", WIDTH, 1.0))

    def test_a_formula_has_no_truth(self):
        self.assertRaises(TypeError, bool, WIDE)

    def test_constants_fold(self):
        self.assertEqual(f.binary("//", 7, 2), 3)
        self.assertIs(f.binary("*", 1, f.binary("+", WIDTH, 0)), WIDTH)
        self.assertEqual(f.call("len", f.Formula("list", WIDTH, HEADS)), 2)
        self.assertIs(f.call("max", WIDTH, WIDTH), WIDTH)

    def test_a_float_does_not_fold_away_since_it_changes_the_type(self):
        self.assertIsNot(f.binary("*", WIDTH, 1.0), WIDTH)

    def test_an_unknown_operand_makes_the_result_unknown(self):
        unknown = f.unknown("a reason")
        for result in f.binary("+", WIDTH, unknown), f.binary("==", unknown, unknown), f.choose(unknown, 1, 2):
            self.assertIs(result, unknown)

    def test_a_condition_is_asked_once(self):
        self.assertIs(f.choose(WIDE, f.choose(WIDE, 1, 2), 3), f.choose(WIDE, 1, 3))
        self.assertIs(f.choose(f.negate(WIDE), 1, 2), f.choose(WIDE, 2, 1))
        self.assertIs(f.choose(WIDE, True, False), WIDE)

    def test_substitution_folds_and_survives_an_arm_that_fails(self):
        size = f.choose(f.binary(">", HEADS, 0), f.binary("//", WIDTH, HEADS), WIDTH)
        self.assertEqual(f.substitute(size, {WIDTH: 12, HEADS: 4}), 3)
        self.assertEqual(f.substitute(size, {WIDTH: 12, HEADS: 0}), 12)

    def test_a_sum_of_equal_terms_is_a_product(self):
        self.assertIs(f.total(f.variable(), HEADS, WIDTH), f.binary("*", HEADS, WIDTH))
