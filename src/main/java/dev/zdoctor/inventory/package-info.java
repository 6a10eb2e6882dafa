/** Gives every file of a checkpoint a role, by its contents where a name is no proof. */
package dev.zdoctor.inventory;
