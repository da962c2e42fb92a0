// Package disclosure measures how many subjects, such as policyholders, stand behind each figure of a result.
//
// It reads no SQL. A secret puts each subject in a bucket, and the pattern is run again on some
// buckets at a time. A figure that few buckets move has few subjects behind it, and one that a
// single bucket nearly makes up is dominated. The figure's value in each bucket is also its
// fingerprint, by which a later figure is seen to differ from it by a few subjects.
//
// A [Result] takes the rows as they are made. [Result.Measure] judges them through a [Prober],
// a [Comparison] sets them beside what was sent before, and [Result.Suppress] blanks what falls short.
package disclosure
