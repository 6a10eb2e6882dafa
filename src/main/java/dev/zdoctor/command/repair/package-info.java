/** Makes a folder itself load, for zdoctor repair. */
package dev.zdoctor.command.repair;
