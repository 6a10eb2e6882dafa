/** Works out the memory that a job needs, for zdoctor estimate. */
package dev.zdoctor.command.estimate;
