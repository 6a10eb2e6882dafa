/** Says what was found, as codes, findings, faults and reports. */
package dev.zdoctor.finding;
